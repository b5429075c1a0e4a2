import { createRequire } from "node:module";
import { join } from "node:path";
import type { Command } from "commander";
import { say } from "../report/messages.js";
import { withRecording } from "../run.js";

const EXAMPLES = `
Examples:
  itrace demo | less          the calls and returns of a toy server
  itrace demo -o calls.data   the same as a perf.data`;

export function defineDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("print the calls and returns of a sample recording")
    .option("-o, --output <file>", "write a perf.data instead of text")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run({ output }: { output?: string }): Promise<void> {
  const samples = join(createRequire(import.meta.url).resolve("itrace/package.json"), "../samples");
  const [path, symfs] = [join(samples, "perf.data"), join(samples, "symfs")];
  await withRecording(path, { symfs, output }, (recording, destination, options) =>
    recording[output === undefined ? "print" : "inject"](destination, { ...options, itrace: "cr" }),
  );
  const input = `${quoted(path)} --symfs ${quoted(symfs)}`;
  say(`that was: itrace --itrace=cr ${input}${output === undefined ? "" : ` -o ${quoted(output)}`}`);
  say(`now try:  itrace graph ${input}`);
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
