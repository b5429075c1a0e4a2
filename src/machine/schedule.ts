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
    const order = new Uint32Array(this.length).map((_, index) => index);
    if (!this.isSorted) order.sort((a, b) => moments[a] - moments[b] || a - b);
    const changes = order.filter((index, rank) => rank === 0 || tids[index] !== tids[order[rank - 1]]);
    const schedule = {
      moments: new Float64Array(new SharedArrayBuffer(8 * changes.length)),
      pids: new Int32Array(new SharedArrayBuffer(4 * changes.length)),
      tids: new Int32Array(new SharedArrayBuffer(4 * changes.length)),
    };
    changes.forEach((index, rank) => {
      schedule.moments[rank] = moments[index];
      schedule.pids[rank] = pids[index];
      schedule.tids[rank] = tids[index];
    });
    return schedule;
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
