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
  // By thread id, the longest waiting first.
  const waiting = new Map<number, Ids>();
  for (const { log, index, moment } of entriesOf(logs, exitMoments)) {
    const sighting = log.sightings[index];
    if (log.tids[index] === REAPED) {
      // Only the first record of a stay is about another task than the one before it.
      const continues = index > 0 && !leaves(log.sightings[index - 1]);
      // The process has no id either if it is gone too, or if the record does not give one.
      const pid = log.pids[index];
      const ids = continues ? idsAt(log, index - 1) : firstOfProcess(waiting.values(), pid);
      if (!ids) continue;
      log.pids[index] = ids.pid;
      log.tids[index] = ids.tid;
    }
    const ids = idsAt(log, index);
    waiting.delete(ids.tid);
    if (sighting === Sighting.IsPreempted && (exitMoments.get(ids.tid) ?? moment) < moment) waiting.set(ids.tid, ids);
  }
}

function firstOfProcess(tasks: Iterable<Ids>, pid: number): Ids | undefined {
  for (const task of tasks) if (pid < 0 || task.pid === pid) return task;
  return undefined;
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
