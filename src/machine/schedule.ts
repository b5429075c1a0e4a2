import { countUpTo, filled } from "../../decoder/memory/columns.js";
import type { Moment } from "./history.js";

/**
 * Which thread ran on one processor, stay after stay. There can be millions of switches, hence the columns.
 *
 * A switch takes time. The kernel writes the old thread's switch-out record, changes threads in `__switch_to`, and then
 * writes the new thread's switch-in record.
 */
export interface Schedule {
  /** The first record that names the stay's thread. For a trace of user code, the stay starts here. */
  readonly announced: Float64Array;
  /** The switch to the thread came no sooner than this... */
  readonly earliest: Float64Array;
  /** ...and no later than this. */
  readonly latest: Float64Array;
  readonly pids: Int32Array;
  readonly tids: Int32Array;
}

/** A thread's time on a processor. Before the first record the ids are -1. */
export interface ScheduleSlice {
  readonly pid: number;
  readonly tid: number;
  readonly until: Moment;
}

/** The time in which the thread is sure to have arrived, and the next is not. */
export interface ConfirmedSlice extends ScheduleSlice {
  /** From here on the next thread may have taken over. */
  readonly switchBegins: Moment;
}

export function sliceAt(schedule: Schedule | undefined, moment: Moment): ScheduleSlice {
  const count = schedule ? countUpTo(schedule.announced, moment) : 0;
  return {
    pid: schedule?.pids[count - 1] ?? -1,
    tid: schedule?.tids[count - 1] ?? -1,
    until: schedule?.announced[count] ?? Number.POSITIVE_INFINITY,
  };
}

export function confirmedSliceAt(schedule: Schedule | undefined, moment: Moment): ConfirmedSlice {
  const count = schedule ? countUpTo(schedule.latest, moment) : 0;
  return {
    pid: schedule?.pids[count - 1] ?? -1,
    tid: schedule?.tids[count - 1] ?? -1,
    switchBegins: schedule?.earliest[count] ?? Number.POSITIVE_INFINITY,
    until: schedule?.latest[count] ?? Number.POSITIVE_INFINITY,
  };
}

/** The first `count` stays, in shared memory, so that workers need no copies. */
export function sharedSchedule(stays: Schedule, count: number): Schedule {
  const memory = new SharedArrayBuffer(32 * count);
  const moments = (at: number, column: Float64Array): Float64Array =>
    filled(new Float64Array(memory, at * count, count), column.subarray(0, count));
  const ids = (at: number, column: Int32Array): Int32Array =>
    filled(new Int32Array(memory, at * count, count), column.subarray(0, count));
  return {
    announced: moments(0, stays.announced),
    earliest: moments(8, stays.earliest),
    latest: moments(16, stays.latest),
    pids: ids(24, stays.pids),
    tids: ids(28, stays.tids),
  };
}
