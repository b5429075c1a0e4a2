// What the sideband says about the threads whose ends are sought.

import type { Moment } from "../../machine/history.js";
import { SampleType } from "../../perf-data/attr.js";
import { BEGINNING } from "../../scan/record-order.js";
import type { Scan } from "../../scan/scan.js";

/** By the id of each thread that has exited: when. An id that was used again counts as the later thread's. */
export function exitsOf({ sideband }: Scan): Map<number, Moment> {
  const exits = new Map<number, Moment>();
  for (const change of sideband.changes) {
    if (change.kind === "exit") exits.set(change.task.tid, change.moment);
    else if (change.kind === "fork") exits.delete(change.task.tid);
  }
  return exits;
}

/** The threads that may have trace, with their processes. Switch records also name every other task of the machine. */
export function namedThreadsOf({ sideband, queues }: Scan): Map<number, number> {
  const pids = new Map(queues.filter(({ cpu }) => cpu < 0).map(({ tid }) => [tid, -1]));
  for (const change of sideband.changes) {
    const named = change.kind === "comm" ? change.comm : "task" in change ? change.task : undefined;
    if (named) pids.set(named.tid, named.pid);
  }
  return pids;
}

/** A new thread starts with no stack. A process starts with its parent's, or with a new program. */
export type Start = "thread" | "process";

/** By the id of each thread that began during a recording that keeps all its trace. */
export function startsOf({ sideband, trace, attrs }: Scan): Map<number, Start> {
  const starts = new Map<number, Start>();
  if (trace?.info.snapshotMode || attrs.some(({ sampleType }) => sampleType & SampleType.Aux)) return starts;
  for (const change of sideband.changes) {
    if (change.kind === "comm" && change.comm.exec) starts.set(change.comm.tid, "process");
    // perf makes up a fork for each thread that was there before it.
    else if (change.kind === "fork" && change.moment > BEGINNING)
      starts.set(change.task.tid, change.task.pid === change.task.parentPid ? "thread" : "process");
  }
  return starts;
}
