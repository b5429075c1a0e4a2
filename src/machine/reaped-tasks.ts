import type { Task } from "../perf-data/sideband.js";
import type { Moment } from "./history.js";
import { leaves, REAPED, Sighting, type SwitchLog } from "./switch-log.js";

interface Exit {
  readonly moment: Moment;
  readonly task: Task;
}

interface Entry {
  readonly log: SwitchLog;
  readonly index: number;
  readonly moment: Moment;
}

interface Ids {
  readonly pid: number;
  readonly tid: number;
}

/**
 * A task that exits can be preempted on its way out, and be reaped before it goes on. Its records then have no id. This
 * gives it back: the task is one that has exited, and that still waits for a processor. The logs must be sorted.
 */
export function nameReapedTasks(logs: readonly SwitchLog[], exits: readonly Exit[]): void {
  if (!logs.some(hasNamelessArrival)) return;
  const exitMoments = new Map(exits.map(({ moment, task }) => [task.tid, moment]));
  const waiting: Ids[] = [];
  for (const { log, index, moment } of entriesOf(logs, exitMoments)) {
    const sighting = log.sightings[index];
    if (log.tids[index] === REAPED) {
      // Only the first record of a stay is about another task than the one before it.
      const continues = index > 0 && !leaves(log.sightings[index - 1]);
      // The process has no id either if it is gone too, or if the record does not give one.
      const pid = log.pids[index];
      const ids = continues ? idsAt(log, index - 1) : waiting.find((it) => pid < 0 || it.pid === pid);
      if (!ids) continue;
      log.pids[index] = ids.pid;
      log.tids[index] = ids.tid;
    }
    const ids = idsAt(log, index);
    const place = waiting.findIndex(({ tid }) => tid === ids.tid);
    if (place >= 0) waiting.splice(place, 1);
    if (sighting === Sighting.IsPreempted && (exitMoments.get(ids.tid) ?? moment) < moment) waiting.push(ids);
  }
}

function hasNamelessArrival({ length, sightings, tids }: SwitchLog): boolean {
  return tids.subarray(0, length).some((tid, index) => tid === REAPED && !leaves(sightings[index]));
}

/** The entries of tasks that have exited, in the order of time. */
function entriesOf(logs: readonly SwitchLog[], exitMoments: ReadonlyMap<number, Moment>): Entry[] {
  const entries: Entry[] = [];
  for (const log of logs) {
    for (let index = 0; index < log.length; index++) {
      const moment = log.moments[index];
      const tid = log.tids[index];
      if (tid === REAPED || (exitMoments.get(tid) ?? moment) < moment) entries.push({ log, index, moment });
    }
  }
  return entries.sort((a, b) => a.moment - b.moment);
}

function idsAt({ pids, tids }: SwitchLog, index: number): Ids {
  return { pid: pids[index], tid: tids[index] };
}
