import { NO_SITE, type Site } from "../../decoder/sites.js";
import { Step } from "../calls/step-kinds.js";
import type { Timebase } from "../timebase.js";
import { StepLog, type StepOwner } from "./step-log.js";

export interface SavedNarrator {
  /** Of the latest step. */
  readonly time: number;
  readonly instructions: number;
  /** All that the thread has run. */
  readonly total: number;
}

const EARLIEST = Number.NEGATIVE_INFINITY;

/**
 * Writes the steps of one thread. During a turn they have the ticks and the instruction counts of their rows. At its end
 * they get nanoseconds that never fall, and the thread's own count.
 */
export class Narrator {
  log = new StepLog();
  /** Where control has last come to. */
  site: Site = NO_SITE;
  private readonly state: { -readonly [Key in keyof SavedNarrator]: number };
  private owner = 0;
  private firstStep = 0;
  private queueAtStart = 0;
  private ticks = EARLIEST;
  private queueInstructions = EARLIEST;

  /** Without a timebase, instructions stand for time. */
  constructor(
    private readonly timebase: Timebase | undefined,
    saved: SavedNarrator | undefined,
  ) {
    this.state = { time: EARLIEST, instructions: 0, total: 0, ...saved };
  }

  /** The thread runs on in a queue that has counted so many instructions. */
  beginTurn(log: StepLog, owner: StepOwner, queueInstructions: number): void {
    this.log = log;
    this.firstStep = log.length;
    this.queueAtStart = queueInstructions;
    this.stamp(EARLIEST, EARLIEST);
    this.owner = log.indexOf(owner);
  }

  /** The steps that follow happen at a row with these values. */
  stamp(ticks: number, queueInstructions: number): void {
    this.ticks = ticks;
    this.queueInstructions = queueInstructions;
  }

  tell(step: Step, detail: number, subject: number): void {
    this.log.add(step, detail, subject, this.ticks, this.queueInstructions);
  }

  tellEntry(doubts: number, subject: number, returnLow: number, returnHigh: number): void {
    this.tell(Step.Enter, doubts, subject);
    this.log.locate(this.site, returnLow, returnHigh);
  }

  endTurn(queueInstructions: number): void {
    const { timebase, state, owner } = this;
    const { length, time: times, instructions: counts, owner: owners } = this.log;
    const offset = state.total - this.queueAtStart;
    let { time, instructions } = state;
    let ticks = EARLIEST;
    for (let index = this.firstStep; index < length; index++) {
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

  save(): SavedNarrator {
    return { ...this.state };
  }
}
