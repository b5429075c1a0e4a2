import { countUpTo, filled, grown } from "../../decoder/memory/columns.js";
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

  /** The columns are in shared memory, so that workers need no copies. Nothing may be added afterwards. */
  build(): Schedule {
    if (!this.isSorted) this.sort();
    const { moments, pids, tids, length } = this;
    let count = 0;
    for (let index = 0; index < length; index++) {
      if (count > 0 && tids[index] === tids[count - 1]) continue;
      moments[count] = moments[index];
      pids[count] = pids[index];
      tids[count++] = tids[index];
    }
    const memory = new SharedArrayBuffer(16 * count);
    return {
      moments: filled(new Float64Array(memory, 0, count), moments.subarray(0, count)),
      pids: filled(new Int32Array(memory, 8 * count, count), pids.subarray(0, count)),
      tids: filled(new Int32Array(memory, 12 * count, count), tids.subarray(0, count)),
    };
  }

  private sort(): void {
    const { moments, pids, tids } = this;
    const order = new Int32Array(this.length).map((_, index) => index).sort((a, b) => moments[a] - moments[b] || a - b);
    this.moments = Float64Array.from(order, (index) => moments[index]);
    this.pids = order.map((index) => pids[index]);
    this.tids = order.map((index) => tids[index]);
  }
}

/** A thread's time on a processor. Before the first record the ids are -1. */
export interface ScheduleSlice {
  readonly pid: number;
  readonly tid: number;
  readonly until: Moment;
}

export function sliceAt(schedule: Schedule | undefined, moment: Moment): ScheduleSlice {
  const count = schedule ? countUpTo(schedule.moments, moment) : 0;
  return {
    pid: schedule?.pids[count - 1] ?? -1,
    tid: schedule?.tids[count - 1] ?? -1,
    until: schedule?.moments[count] ?? Number.POSITIVE_INFINITY,
  };
}
