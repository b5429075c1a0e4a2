import type { Command } from "commander";
import { describeRecording } from "../library/info.js";
import { withSink } from "../output/destination.js";
import { escapeJson } from "../output/json/escape.js";
import { infoText } from "./info-text.js";
import { type InputFlags, inputOf, reportDamage, STDOUT } from "./input.js";
import { addBinaryFlags, addInputFlags } from "./input-flags.js";

const EXAMPLES = `
Examples:
  itrace info perf.data                     mode, clock, queues, threads and binaries
  itrace info --symfs copy perf.data        whether the folder has every binary
  itrace info --json perf.data | jq .trace  the same for a program`;

export function defineInfoCommand(program: Command): void {
  addBinaryFlags(addInputFlags(program.command("info")))
    .description("say what a recording holds, and which of its binaries are at hand")
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(file: string | undefined, flags: InputFlags & { json?: boolean }): Promise<void> {
  const { path, input, options } = inputOf(file, flags);
  const info = await describeRecording(input, options);
  const text = flags.json ? `${escapeJson(JSON.stringify(info, null, 2))}\n` : infoText(info);
  const paths = [...(path === "-" ? [] : [path]), ...info.binaries.flatMap(({ foundAt }) => foundAt ?? [])];
  await withSink(STDOUT, { inputs: [() => paths], signal: undefined }, async (sink) => sink.write(Buffer.from(text)));
  reportDamage(path, info.damage);
}
