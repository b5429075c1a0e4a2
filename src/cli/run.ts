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
  const { time, cpu: cpus, pid: pids, tid: tids, shard, jobs } = flags;
  await withOpenRecording(file, flags, async (recording) => {
    const summary = await withProgress(flags, (onProgress) =>
      action(recording, destinationOf(flags), { time, cpus, pids, tids, shard, jobs, onProgress }),
    );
    if (!flags.quiet) for (const sentence of sentencesOf(summary)) say(sentence);
  });
}

/** Keeps a recording open for `action`, and reports its notices before that and its damage after. */
export async function withOpenRecording<T>(
  file: string | undefined,
  flags: RecordingFlags,
  action: (recording: Recording) => Promise<T>,
): Promise<T> {
  const { path, input, options } = inputOf(file, flags);
  const recording = await openRecording(input, options);
  try {
    if (!flags.quiet) for (const notice of recording.notices) say(notice);
    return await action(recording);
  } finally {
    // Also after a failure, of which the damage may be the cause.
    reportDamage(path, recording.damage);
    await recording.close();
  }
}

/** For the part of a command that decodes. */
export function withProgress<T>(
  flags: RecordingFlags,
  decode: (onProgress: RunOptions["onProgress"]) => Promise<T>,
): Promise<T> {
  tuneV8(flags.jobs);
  const progress = flags.quiet ? undefined : new ProgressLine(destinationOf(flags) === STDOUT);
  process.once("exit", () => progress?.erase());
  return decode(progress?.update).finally(() => progress?.erase());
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
