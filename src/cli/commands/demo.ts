import { createRequire } from "node:module";
import { join } from "node:path";
import type { Command } from "commander";
import { printExplanation } from "../../library/views/explain.js";
import { say } from "../report/messages.js";
import { withRecording } from "../run.js";

const STDERR = 2;

const EXAMPLES = `
Examples:
  itrace demo | less          the calls and returns of a toy server
  itrace demo -o calls.data   the same as a perf.data`;

export function defineDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("print the calls and returns of a sample recording, and explain its slow calls")
    .option("-o, --output <file>", "write a perf.data instead of text")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run({ output }: { output?: string }): Promise<void> {
  const samples = join(createRequire(import.meta.url).resolve("itrace/package.json"), "../samples");
  const [path, symfs] = [join(samples, "perf.data"), join(samples, "symfs")];
  const input = `${quoted(path)} --symfs ${quoted(symfs)}`;
  await withRecording(path, { symfs, output }, async (recording, destination, options) => {
    const summary = await recording[output === undefined ? "print" : "inject"](destination, {
      ...options,
      itrace: "cr",
    });
    say(`that was: itrace --itrace=cr ${input}${output === undefined ? "" : ` -o ${quoted(output)}`}`);
    // Standard output has only the samples, so that it can be piped.
    say(`and this: itrace latency -T lookup --explain ${input}`);
    await printExplanation(recording, STDERR, { functions: ["lookup"] });
    return summary;
  });
  say(`now try:  itrace graph -G lookup --call 3 --lines ${input}`);
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
