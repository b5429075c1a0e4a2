import { writeFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { ItraceError, reasonOf } from "../base/errors.js";
import { defineAnnotateCommand } from "./commands/annotate.js";
import { defineDemoCommand } from "./commands/demo.js";
import { defineDiffCommand } from "./commands/diff.js";
import { defineDumpCommand } from "./commands/dump.js";
import { defineFtraceCommands } from "./commands/ftrace.js";
import { defineInfoCommand } from "./commands/info.js";
import { defineInjectCommand } from "./commands/inject.js";
import { defineSamplesCommand } from "./commands/samples.js";
import { defineScriptCommand } from "./commands/script.js";
import { defineTailCommand } from "./commands/tail.js";
import { defineViewCommands } from "./commands/views.js";
import { ExitStatus, writeStderr } from "./report/messages.js";

/** Through `process.stdout`, a failure would be an uncaught event. */
function writeHelp(text: string): void {
  try {
    writeFileSync(1, text);
  } catch (cause) {
    throw new ItraceError("WRITE_FAILED", `cannot write to standard output: ${reasonOf(cause)}`, { cause });
  }
}

/** Parses any arguments, and runs the command that they name. */
export async function runCommandLine(words: readonly string[]): Promise<void> {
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
  defineScriptCommand(program);
  defineInjectCommand(program);
  defineViewCommands(program);
  defineAnnotateCommand(program);
  defineDiffCommand(program);
  defineTailCommand(program);
  defineFtraceCommands(program);
  defineDumpCommand(program);
  defineInfoCommand(program);
  defineDemoCommand(program);
  try {
    await program.parseAsync(words, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? ExitStatus.Done : ExitStatus.Usage;
  }
}
