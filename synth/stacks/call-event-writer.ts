import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { CallEvent } from "../calls/call-event-kinds.js";
import type { Timebase } from "../timebase.js";
import { CallEventLog, type ThreadOnCpu } from "./call-event-log.js";

export interface SavedWriter {
  /** Of the latest call event. */
  readonly time: number;
  readonly instructions: number;
  /** All that the thread has run. */
  readonly total: number;
}

const EARLIEST = Number.NEGATIVE_INFINITY;

/**
 * Writes the call events of one thread, for one span of rows at a time. They are first logged with their row's raw
 * values: TSC ticks, and the instruction count of the queue. `endSpan` converts them all at once, to nanoseconds that
 * never fall and to the thread's own instruction count.
 */
export class CallEventWriter {
  log = new CallEventLog();
  /** Where control has last come to. */
  site: Site = NO_SITE;
  private readonly state: { -readonly [Key in keyof SavedWriter]: number };
  private owner = 0;
  private firstEvent = 0;
  private queueAtStart = 0;
  private ticks = EARLIEST;
  private queueInstructions = EARLIEST;

  /** Without a timebase, instructions stand for time. */
  constructor(
    private readonly timebase: Timebase | undefined,
    saved: SavedWriter | undefined,
  ) {
    this.state = { time: EARLIEST, instructions: 0, total: 0, ...saved };
  }

  /** The thread runs on in a queue that has counted so many instructions. */
  beginSpan(log: CallEventLog, owner: ThreadOnCpu, queueInstructions: number): void {
    this.log = log;
    this.firstEvent = log.length;
    this.queueAtStart = queueInstructions;
    this.stamp(EARLIEST, EARLIEST);
    this.owner = log.indexOf(owner);
  }

  /** The call events that follow happen at a row with these values. */
  stamp(ticks: number, queueInstructions: number): void {
    this.ticks = ticks;
    this.queueInstructions = queueInstructions;
  }

  emit(kind: CallEvent, detail: number, operand: number): void {
    this.log.add(kind, detail, operand, this.ticks, this.queueInstructions);
  }

  emitEntry(callFlags: number, operand: number, returnLow: number, returnHigh: number): void {
    this.emit(CallEvent.Enter, callFlags, operand);
    this.log.locate(this.site, returnLow, returnHigh);
  }

  endSpan(queueInstructions: number): void {
    const { timebase, state, owner } = this;
    const { length, time: times, instructions: counts, owner: owners } = this.log;
    const offset = state.total - this.queueAtStart;
    let { time, instructions } = state;
    let ticks = EARLIEST;
    for (let index = this.firstEvent; index < length; index++) {
      if (counts[index] + offset > instructions) instructions = counts[index] + offset;
      if (timebase === undefined) time = instructions;
      else if (times[index] > ticks) {
        ticks = times[index];
        time = Math.max(time, timebase.nanoseconds(ticks));
      }
      times[index] = time;
      counts[index] = instructions;
      owners[index] = owner;
    }
    state.time = time;
    state.instructions = instructions;
    state.total = offset + queueInstructions;
  }

  save(): SavedWriter {
    return { ...this.state };
  }
}
