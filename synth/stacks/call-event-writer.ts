import { highHalf, lowHalf } from "../../decoder/code/address-space.js";
import { NO_SITE, type Site } from "../../decoder/code/sites.js";
import { CallEvent, Untraced } from "../calls/call-event-kinds.js";
import type { Timebase } from "../timebase.js";
import { CallEventLog, type ThreadOnCpu } from "./call-event-log.js";

export interface SavedWriter {
  /** Of the latest call event. */
  readonly time: number;
  readonly instructions: number;
  /** All that the thread has run. */
  readonly total: number;
  /** While it is paused: the tick at which it is switched out, unless it resumes before. */
  readonly switchesOutAt: number;
}

/** When the thread that has a processor at some time loses it. Both are in nanoseconds. */
export type EndOfStay = (cpu: number, time: number) => number;

const EARLIEST = Number.NEGATIVE_INFINITY;
const NEVER = Number.POSITIVE_INFINITY;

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
    private readonly endOfStay?: EndOfStay,
  ) {
    this.state = { time: EARLIEST, instructions: 0, total: 0, switchesOutAt: NEVER, ...saved };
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

  emitEntry(callFlags: number, operand: number, returnLow: number, returnHigh: number, callSize: number): void {
    this.emit(CallEvent.Enter, callFlags, operand);
    this.log.locate(this.site, returnLow, returnHigh, callSize);
  }

  emitWrite(payload: bigint): void {
    this.emit(CallEvent.Write, 0, 0);
    this.log.locate(this.site, lowHalf(payload), highHalf(payload));
  }

  emitPause(reason: Untraced): void {
    const { timebase, endOfStay, ticks } = this;
    this.emit(CallEvent.Pause, reason, 0);
    const cpu = this.log.owners[this.owner]?.cpu ?? -1;
    const isInKernel = reason === Untraced.SystemCall || reason === Untraced.Interrupt;
    const maySwitch = isInKernel && timebase && endOfStay && cpu >= 0 && ticks > EARLIEST;
    this.state.switchesOutAt = maySwitch ? timebase.firstTickAt(endOfStay(cpu, timebase.nanoseconds(ticks))) : NEVER;
  }

  /** A thread is switched out while it is in the untraced kernel, and no row tells of that. */
  emitResume(): void {
    const { switchesOutAt } = this.state;
    if (switchesOutAt <= this.ticks) this.log.add(CallEvent.Pause, Untraced.SwitchedOut, 0, switchesOutAt, EARLIEST);
    this.emit(CallEvent.Resume, 0, 0);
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
