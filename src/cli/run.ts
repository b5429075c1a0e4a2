// What goes on around the run of every command that reads a recording.

import type { Destination } from "../base/files/destination.js";
import { openRecording } from "../library/open.js";
import type { RunOptions } from "../library/options.js";
import type { Recording } from "../library/recording.js";
import type { Summary } from "../library/summary.js";
import { destinationOf, type InputFlags, inputOf, reportDamage, STDOUT } from "./flags/input.js";
import { say } from "./report/messages.js";
import { ProgressLine } from "./report/progress.js";
import { tuneV8 } from "./v8-flags.js";

export interface RecordingFlags extends InputFlags {
  time?: string;
  cpu?: number[];
  pid?: number[];
  tid?: number[];
  shard?: { index: number; count: number };
  jobs?: number;
  quiet?: boolean;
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
  const recording = await openRecording(input, openOptions);
  tuneV8(jobs);
  const progress = quiet ? undefined : new ProgressLine(destination === STDOUT);
  process.once("exit", () => progress?.erase());
  try {
    if (!quiet) for (const notice of recording.notices) say(notice);
    const options = { time, cpus, pids, tids, shard: flags.shard, jobs, onProgress: progress?.update };
    const summary = await action(recording, destination, options).finally(() => progress?.erase());
    if (!quiet) for (const sentence of sentencesOf(summary)) say(sentence);
  } finally {
    // Also after a failure, of which the damage may be the cause.
    reportDamage(path, recording.damage);
    await recording.close();
  }
}

export function sentencesOf({ errors, missing, losses = [], notices = [] }: Summary): string[] {
  const total = errors.reduce((sum, error) => sum + error.count, 0);
  const kinds = errors.map((error) => `${error.count} "${error.message}" (code ${error.code})`);
  return [
    ...(total > 0 ? [`${total} trace error${total === 1 ? "" : "s"}: ${kinds.join(", ")}`] : []),
    ...[...missing, ...losses].map(({ message }) => message),
    ...notices,
  ];
}
