import { grown } from "../../decoder/memory/columns.js";
import type { Moment } from "./history.js";
import { type Schedule, sharedSchedule } from "./schedule.js";

/** What a record says of a thread and a processor. */
export const enum Sighting {
  /** It runs there now. */
  Runs,
  /** It is about to leave, to wait or for good. */
  Leaves,
  /** It is about to leave, and wants to go on. */
  IsPreempted,
  /** It is about to get the processor. */
  IsNext,
}

/** The id that the kernel gives a task that has been reaped. */
export const REAPED = -1;

/** In nanoseconds. Where no record confirms a switch, it is taken to be over after this. */
const LONGEST_SWITCH = 100_000;

/** All that the records say of one processor, from which its schedule follows. */
export class SwitchLog {
  length = 0;
  moments = new Float64Array(64);
  sightings = new Uint8Array(64);
  pids = new Int32Array(64);
  tids = new Int32Array(64);
  private isSorted = true;

  /** `pid` is -1 if the record does not give it. */
  add(moment: Moment, sighting: Sighting, pid: number, tid: number): void {
    const index = this.length++;
    if (index === this.moments.length) {
      this.moments = grown(this.moments, 2 * index);
      this.sightings = grown(this.sightings, 2 * index);
      this.pids = grown(this.pids, 2 * index);
      this.tids = grown(this.tids, 2 * index);
    }
    if (index > 0 && moment < this.moments[index - 1]) this.isSorted = false;
    this.moments[index] = moment;
    this.sightings[index] = sighting;
    this.pids[index] = pid;
    this.tids[index] = tid;
  }

  /** Nothing may be added afterwards. */
  sort(): void {
    if (this.isSorted) return;
    const { moments, sightings, pids, tids } = this;
    const order = new Int32Array(this.length).map((_, index) => index).sort((a, b) => moments[a] - moments[b] || a - b);
    this.moments = Float64Array.from(order, (index) => moments[index]);
    this.sightings = Uint8Array.from(order, (index) => sightings[index]);
    this.pids = order.map((index) => pids[index]);
    this.tids = order.map((index) => tids[index]);
  }

  /** Needs the log sorted. */
  schedule(): Schedule {
    const { moments, sightings, length } = this;
    const [announced, earliest, latest] = [0, 1, 2].map(() => new Float64Array(length));
    const [pids, tids] = [0, 1].map(() => new Int32Array(length));
    let count = 0;
    for (let index = 0; index < length; index++) {
      const tid = this.tids[index];
      // A thread that leaves was there, even if no record says since when. One that was reaped meanwhile has no id.
      if ((count > 0 && tid === tids[count - 1]) || (tid === REAPED && leaves(sightings[index]))) continue;
      announced[count] = moments[index];
      earliest[count] = moments[index > 0 && leaves(sightings[index - 1]) ? index - 1 : index];
      latest[count] = sightings[index] === Sighting.IsNext ? this.endOfSwitch(index) : moments[index];
      pids[count] = this.pids[index];
      tids[count++] = tid;
    }
    return sharedSchedule({ announced, earliest, latest, pids, tids }, count);
  }

  private endOfSwitch(announcement: number): Moment {
    const { moments, sightings } = this;
    const next = announcement + 1;
    const atLatest = moments[announcement] + LONGEST_SWITCH;
    if (next === this.length) return atLatest;
    return sightings[next] === Sighting.Runs ? moments[next] : Math.min(moments[next], atLatest);
  }
}

export function leaves(sighting: Sighting): boolean {
  return sighting === Sighting.Leaves || sighting === Sighting.IsPreempted;
}
