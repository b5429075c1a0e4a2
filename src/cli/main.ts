#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { FilterError } from "../../synth/filter/filter-error.js";
import { ItraceError, reasonOf } from "../errors.js";
import { systemCodeOf } from "../output/destination.js";
import { defineDemoCommand } from "./demo-command.js";
import { defineDumpCommand } from "./dump-command.js";
import { defineFtraceCommands } from "./ftrace-commands.js";
import { defineInfoCommand } from "./info-command.js";
import { defineInjectCommand } from "./inject-command.js";
import { ExitStatus, say, sayLines, writeStderr } from "./messages.js";
import { defineSamplesCommand } from "./samples-command.js";
import { defineScriptCommand } from "./script-command.js";
import { defineViewCommands } from "./view-commands.js";

function statusOf(error: unknown): ExitStatus {
  if (error instanceof CommanderError) return error.exitCode === 0 ? ExitStatus.Done : ExitStatus.Usage;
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

const program = new Command("itrace")
  .description("Decodes the Intel Processor Trace in a perf.data.")
  .version(manifest.version)
  .enablePositionalOptions()
  .exitOverride()
  .configureOutput({ outputError: (message) => writeStderr(message.replace(/^error:/, "itrace:")) });
defineSamplesCommand(program);
defineScriptCommand(program);
defineInjectCommand(program);
defineViewCommands(program);
defineFtraceCommands(program);
defineDumpCommand(program);
defineInfoCommand(program);
defineDemoCommand(program);

program.parseAsync().catch((error: unknown) => {
  process.exitCode = statusOf(error);
});
