import { FilterError } from "../../synth/filter/filter-error.js";
import { ItraceError, reasonOf, systemCodeOf } from "../errors.js";
import { ExitStatus, say, sayLines, writeStderr } from "./messages.js";
import { runSamples } from "./samples-run.js";
import { usualCallOf } from "./usual-call.js";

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

/** Does what the process's arguments say, and sets its exit status. */
export async function runCommand(): Promise<void> {
  const words = process.argv.slice(2);
  const usual = usualCallOf(words);
  try {
    if (usual) await runSamples(usual.file, usual.flags);
    else await (await import("./command-line.js")).runCommandLine(words);
  } catch (error) {
    process.exitCode = statusOf(error);
  }
}
