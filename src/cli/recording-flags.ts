// What every command that reads a recording shares: its flags, and what goes on around the run.

import type { Command } from "commander";
import { openRecording } from "../library/open.js";
import type { RunOptions } from "../library/options.js";
import type { Recording } from "../library/recording.js";
import type { Summary } from "../library/summary.js";
import type { Destination } from "../output/destination.js";
import {
  addBinaryFlags,
  addInputFlags,
  destinationOf,
  type InputFlags,
  inputOf,
  reportDamage,
  STDOUT,
} from "./input-flags.js";
import { say } from "./messages.js";
import { ProgressLine } from "./progress.js";
import { count, numbers, shard } from "./values.js";
import { whileWarmingUp } from "./warm-up.js";

export interface RecordingFlags extends InputFlags {
  time?: string;
  cpu?: number[];
  pid?: number[];
  tid?: number[];
  shard?: { index: number; count: number };
  jobs?: number;
  quiet?: boolean;
}

const SIGNAL_STATUSES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

export function addRecordingFlags(command: Command): Command {
  return addBinaryFlags(addInputFlags(command))
    .option("--no-demangle", "keep C++ and Rust names as they are")
    .option("--time <range>", "only START,END in seconds, or percentages: 10%/2, 0%-10%")
    .option("-C, --cpu <list>", "only these processors, such as 0,2-5", numbers)
    .option("--pid <list>", "only these processes", numbers)
    .option("--tid <list>", "only these threads", numbers)
    .option("--shard <k/n>", "do only the K-th of N parts", shard)
    .option("-j, --jobs <n>", "decode on this many threads (default: all cores)", count)
    .option("-q, --quiet", "show no progress and no summary");
}

/** Opens the recording that the flags name, runs `action` on it, and reports on standard error. */
export async function withRecording(
  file: string | undefined,
  flags: RecordingFlags,
  action: (recording: Recording, destination: Destination, options: RunOptions) => Promise<Summary>,
): Promise<void> {
  const { path, input, options: openOptions } = inputOf(file, flags);
  const { time, cpu: cpus, pid: pids, tid: tids, jobs, quiet } = flags;
  const destination = destinationOf(flags);
  const recording = await whileWarmingUp(path, jobs, () => openRecording(input, openOptions));
  const progress = quiet ? undefined : new ProgressLine(destination === STDOUT);
  if (destination !== STDOUT) exitOnSignals(progress);
  try {
    if (!quiet) for (const notice of recording.notices) say(notice);
    const options = { time, cpus, pids, tids, shard: flags.shard, jobs, onProgress: progress?.update };
    const summary = await action(recording, destination, options).finally(() => progress?.erase());
    if (!quiet) report(summary);
  } finally {
    // Also after a failure, of which the damage may be the cause.
    reportDamage(path, recording.damage);
    await recording.close();
  }
}

/** An orderly exit removes the unfinished output. Without one to remove, the default, sudden death is the prompter. */
export function exitOnSignals(progress?: ProgressLine): void {
  for (const [signal, status] of Object.entries(SIGNAL_STATUSES)) {
    process.once(signal, () => {
      progress?.erase();
      process.exit(status);
    });
  }
}

function report({ errors, missing }: Summary): void {
  const total = errors.reduce((sum, error) => sum + error.count, 0);
  const kinds = errors.map((error) => `${error.count} "${error.message}" (code ${error.code})`);
  if (total > 0) say(`${total} trace error${total === 1 ? "" : "s"}: ${kinds.join(", ")}`);
  for (const { message } of missing) say(message);
}
