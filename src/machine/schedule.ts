import { countUpTo, grown } from "../../decoder/columns.js";
import type { Moment } from "./history.js";

/** Which thread ran on one processor from each moment on. There can be millions of switches, hence the columns. */
export interface Schedule {
  readonly moments: Float64Array;
  readonly pids: Int32Array;
  readonly tids: Int32Array;
}

export class ScheduleBuilder {
  private moments = new Float64Array(64);
  private pids = new Int32Array(64);
  private tids = new Int32Array(64);
  private length = 0;
  private isSorted = true;

  /** `pid` is -1 if the record does not give it. */
  add(moment: Moment, pid: number, tid: number): void {
    const index = this.length++;
    if (index === this.moments.length) {
      this.moments = grown(this.moments, 2 * index);
      this.pids = grown(this.pids, 2 * index);
      this.tids = grown(this.tids, 2 * index);
    }
    if (index > 0 && moment < this.moments[index - 1]) this.isSorted = false;
    this.moments[index] = moment;
    this.pids[index] = pid;
    this.tids[index] = tid;
  }

  /** The columns are in shared memory, so that workers need no copies. */
  build(): Schedule {
    const { moments, pids, tids } = this;
    const order = new Uint32Array(this.length);
    for (let index = 0; index < order.length; index++) order[index] = index;
    if (!this.isSorted) order.sort((a, b) => moments[a] - moments[b] || a - b);
    const schedule = {
      moments: new Float64Array(new SharedArrayBuffer(8 * order.length)),
      pids: new Int32Array(new SharedArrayBuffer(4 * order.length)),
      tids: new Int32Array(new SharedArrayBuffer(4 * order.length)),
    };
    let count = 0;
    for (let rank = 0; rank < order.length; rank++) {
      const index = order[rank];
      if (count > 0 && tids[index] === schedule.tids[count - 1]) continue;
      schedule.moments[count] = moments[index];
      schedule.pids[count] = pids[index];
      schedule.tids[count++] = tids[index];
    }
    return {
      moments: schedule.moments.subarray(0, count),
      pids: schedule.pids.subarray(0, count),
      tids: schedule.tids.subarray(0, count),
    };
  }
}

/** A thread's stay on a processor. Before the first record the ids are -1. */
export interface Stay {
  readonly pid: number;
  readonly tid: number;
  readonly until: Moment;
}

export function stayAt(schedule: Schedule | undefined, moment: Moment): Stay {
  const count = schedule ? countUpTo(schedule.moments, moment) : 0;
  return {
    pid: schedule?.pids[count - 1] ?? -1,
    tid: schedule?.tids[count - 1] ?? -1,
    until: schedule?.moments[count] ?? Number.POSITIVE_INFINITY,
  };
}
