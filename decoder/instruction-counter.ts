import type { Clock } from "./clock.js";

export interface SamplingPeriod {
  readonly unit: "instructions" | "ticks";
  readonly length: number;
}

/** Below the length that marks a block as needing care. */
const MAX_BUDGET = 0x7000;

/**
 * Counts instructions, and knows which one is sampled next.
 *
 * The hot loop only subtracts each block's length from `budget`, a small integer, and asks for help when that runs out.
 */
export class InstructionCounter {
  budget = MAX_BUDGET;
  /** The count at which the budget is used up. */
  budgetEnd = MAX_BUDGET;
  /** The count of the next instruction to sample. */
  due = Number.POSITIVE_INFINITY;

  private countAtClock = 0;
  /** A power of two, as in perf, or 0 if samples do not go by time. */
  private readonly periodTicks: number;
  /** The start of the last period that needs no further sample. */
  private sampledPeriod = Number.NEGATIVE_INFINITY;
  /** Periods that pass while tracing is off get no sample. */
  private wasPaused = true;

  constructor(
    private readonly clock: Clock,
    private readonly period: SamplingPeriod | undefined,
  ) {
    this.periodTicks = period?.unit === "ticks" ? 2 ** Math.floor(Math.log2(period.length)) : 0;
  }

  get count(): number {
    return this.budgetEnd - this.budget;
  }

  set count(count: number) {
    this.budget = Math.min(this.due - count, MAX_BUDGET) | 0;
    this.budgetEnd = count + this.budget;
  }

  get sinceClock(): number {
    return this.count - this.countAtClock;
  }

  /** Counts from 0 again. `before` instructions of this queue ran earlier, which matters to a period in instructions. */
  restart(before: number): void {
    const { count, period } = this;
    this.countAtClock -= count;
    this.due = period?.unit === "instructions" ? period.length - (before % period.length) : this.due - count;
    this.count = 0;
  }

  /** Call after each timing packet. */
  noteClock(): void {
    this.countAtClock = this.count;
  }

  pause(): void {
    this.wasPaused = true;
  }

  get goesByTime(): boolean {
    return this.periodTicks !== 0;
  }

  /** Call before running code under a new time, if `goesByTime`. Between timing packets an instruction counts as a tick. */
  reschedule(): void {
    const { count } = this;
    const time = this.timeAt(count);
    if (this.wasPaused && this.periodAt(time + 1) > this.sampledPeriod) {
      this.sampledPeriod = this.periodAt(time + 1);
      this.wasPaused = false;
    }
    this.due = count + Math.max(1, this.sampledPeriod + this.periodTicks - time);
    this.count = count;
  }

  /** Call when the instruction that was due has been sampled. */
  sampled(): void {
    if (this.periodTicks === 0) {
      this.due += this.period?.length ?? 0;
      return;
    }
    const time = this.timeAt(this.due);
    this.sampledPeriod = this.periodAt(time);
    this.due += this.sampledPeriod + this.periodTicks - time;
  }

  private timeAt(count: number): number {
    return (Number.isFinite(this.clock.now) ? this.clock.now : 0) + count - this.countAtClock;
  }

  private periodAt(time: number): number {
    return Math.floor(time / this.periodTicks) * this.periodTicks;
  }
}
