import type { Command } from "commander";
import { printTail } from "../../library/views/tail.js";
import { STEP_KINDS, tailSettingsOf } from "../../views/tail/settings.js";
import { addRecordingFlags } from "../flags/recording.js";
import { count } from "../flags/values.js";
import { type RecordingFlags, withRecording } from "../run.js";

const EXAMPLES = `
Examples:
  itrace tail perf.data                       where each thread ended, its stack, and its last calls and lines
  itrace tail --instructions -n 50 --tid 1234 one thread's last 50 instructions
  itrace tail --lines -n 200 --no-stack       the last lines of a large recording, at once
  itrace tail --time ,421.7725                the state of every thread at that time`;

interface TailFlags extends RecordingFlags {
  count?: number;
  calls?: boolean;
  lines?: boolean;
  instructions?: boolean;
  stack: boolean;
  json?: boolean;
}

export function defineTailCommand(program: Command): void {
  addRecordingFlags(program.command("tail"))
    .description("show the end of each thread, for a crash or a snapshot")
    .option("-o, --output <file>", "write to this file instead of standard output")
    .option("-n, --count <n>", "how many calls, lines or instructions to list (default: 10)", count)
    .option("--calls", "list the last calls (the default, with --lines)")
    .option("--lines", "list the last source lines")
    .option("--instructions", "list the last instructions")
    .option("--no-stack", "leave out the callers, which alone need the whole trace decoded")
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(file: string | undefined, flags: TailFlags): Promise<void> {
  const last = STEP_KINDS.filter((kind) => flags[kind]);
  const settings = tailSettingsOf({ count: flags.count, stack: flags.stack, last: last.length > 0 ? last : undefined });
  await withRecording(file, flags, (recording, destination, options) =>
    printTail(recording, destination, { ...options, ...settings, json: flags.json }),
  );
}
