// What the views of exact counts share.

import { ItraceError } from "../../base/errors.js";
import type { CountedBinary } from "../../views/counts/counted-binary.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import { joinSummaries, missingOf, readParts } from "../summary.js";
import { requireAllBranches, type ViewSummary } from "./open-view.js";

export interface Counts {
  readonly binaries: readonly CountedBinary[];
  /** Call it last: it includes what was wrong with the debug information that has been read. */
  summarize(notices: readonly string[]): ViewSummary;
}

export async function countEdges(recording: Recording, options: RunOptions): Promise<Counts> {
  if (!recording.hasTrace)
    throw new ItraceError("UNSUPPORTED", "counts are drawn from Intel PT, and this recording has none");
  requireAllBranches(recording.scan, "counting");
  const { edgeReducer } = await import("../../views/counts/edge-reducer.js");
  const { EdgeSums } = await import("../../views/counts/edge-sums.js");
  const machine = recording.machine();
  const sums = new EdgeSums(machine);
  // A filter on addresses would leave out the branches from which straight code starts.
  const { time, cpus, pids, tids, shard, jobs, signal, onProgress, windowBytes } = options;
  const run = { time, cpus, pids, tids, shard, jobs, signal, onProgress, windowBytes, itrace: "be", marksBounds: true };
  const summary = await readParts(recording.reduce(edgeReducer, undefined, run), (part, window) =>
    sums.add(part, window),
  );
  return {
    binaries: sums.finish(),
    summarize: (notices) => ({
      ...joinSummaries([summary, { errors: [], missing: missingOf(machine.files.problems) }]),
      notices: [...(summary.notices ?? []), ...notices],
    }),
  };
}
