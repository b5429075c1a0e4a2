import { writeFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { FilterError } from "../../synth/filter/filter-error.js";
import { ItraceError, reasonOf, systemCodeOf } from "../errors.js";
import { ExitStatus, say, sayLines, writeStderr } from "./messages.js";
import { defineSamplesCommand } from "./samples-command.js";

/** Every command's name is a word of letters alone. */
const COMMAND_OR_HELP = /^([a-z]+|-[A-Za-z]*h[A-Za-z]*|--help)$/;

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

/** Through `process.stdout`, a failure would be an uncaught event. */
function writeHelp(text: string): void {
  try {
    writeFileSync(1, text);
  } catch (cause) {
    throw new ItraceError("WRITE_FAILED", `cannot write to standard output: ${reasonOf(cause)}`, { cause });
  }
}

async function run(): Promise<void> {
  const program = new Command("itrace")
    .description("Decodes the Intel Processor Trace in a perf.data.")
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: writeHelp,
      outputError: (message) => writeStderr(message.replace(/^error:/, "itrace:")),
    });
  defineSamplesCommand(program);
  // Loading and defining them all takes a tenth of a short run.
  const words = process.argv.slice(2);
  const isForRoot = words.every((word) => !COMMAND_OR_HELP.test(word));
  if (!isForRoot) (await import("./named-commands.js")).defineNamedCommands(program);
  await program.parseAsync();
}

/** Does what the process's arguments say, and sets its exit status. */
export async function runCommand(): Promise<void> {
  try {
    await run();
  } catch (error) {
    process.exitCode = statusOf(error);
  }
}
