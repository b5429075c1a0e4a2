import type { Step } from "../calls/call-steps.js";
import type { Timebase } from "../timebase.js";
import { StepLog, type StepOwner } from "./step-log.js";

export interface SavedNarrator {
  readonly time: number;
  readonly instructions: number;
  readonly offset: number;
}

/** Writes the steps of one thread, stamped with a time that never falls and with its instruction count. */
export class Narrator {
  private log = new StepLog();
  /** The thread's instruction count, less that of the queue in which it runs. Between turns, its whole count. */
  private offset = 0;
  private time = Number.NEGATIVE_INFINITY;
  private instructions = 0;
  private ticks = Number.NaN;

  /** Without a timebase, instructions stand for time. */
  constructor(
    private readonly timebase: Timebase | undefined,
    saved: SavedNarrator | undefined,
  ) {
    if (saved) ({ time: this.time, instructions: this.instructions, offset: this.offset } = saved);
  }

  /** The thread runs on in a queue that has counted so many instructions. */
  beginTurn(log: StepLog, owner: StepOwner, queueInstructions: number): void {
    this.log = log;
    this.offset -= queueInstructions;
    log.turnTo(owner);
  }

  endTurn(queueInstructions: number): void {
    this.offset += queueInstructions;
  }

  /** The steps that follow happen at a row with these values. */
  stamp(ticks: number, queueInstructions: number): void {
    const instructions = this.offset + queueInstructions;
    if (instructions > this.instructions) this.instructions = instructions;
    if (this.timebase === undefined) this.time = this.instructions;
    else if (ticks !== this.ticks) {
      this.ticks = ticks;
      this.time = Math.max(this.time, this.timebase.nanoseconds(ticks));
    }
  }

  tell(step: Step, detail: number, subject: number): void {
    this.log.add(step, detail, subject, this.time, this.instructions);
  }

  save(): SavedNarrator {
    return { time: this.time, instructions: this.instructions, offset: this.offset };
  }
}
