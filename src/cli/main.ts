#!/usr/bin/env node
import { FilterError } from "../../synth/filter/filter-error.js";
import { ItraceError, reasonOf, systemCodeOf } from "../base/errors.js";
import { runCommandLine } from "./program.js";
import { ExitStatus, say, sayLines, writeStderr } from "./report/messages.js";
import { handleSignals } from "./signals.js";

function statusOf(error: unknown): ExitStatus {
  if (!(error instanceof ItraceError)) {
    say(`internal error: ${reasonOf(error)}`);
    if (process.env.ITRACE_DEBUG && error instanceof Error) writeStderr(`${error.stack}\n`);
    return ExitStatus.Failed;
  }
  // The reader has all that it wants, as with `| head`.
  if (systemCodeOf(error.cause) === "EPIPE") return ExitStatus.Done;
  if (error.cause instanceof FilterError) sayLines(error.message.split("\n"));
  else say(error.message);
  return error.code === "USAGE" ? ExitStatus.Usage : ExitStatus.Failed;
}

handleSignals();
runCommandLine(process.argv.slice(2)).catch((error) => {
  process.exitCode = statusOf(error);
});
