import type { Clock } from "../packets/clock.js";
import { DecoderF64, DecoderI32, Limit } from "../wasm/registers.js";

export interface SamplingPeriod {
  readonly unit: "instructions" | "ticks";
  readonly length: number;
}

/** Counts instructions, and knows which one is sampled next. */
export class InstructionCounter {
  count = 0;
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

  get sinceClock(): number {
    return this.count - this.countAtClock;
  }

  /**
   * Counts from 0 again. `before` instructions of this queue ran earlier, which matters to a period in instructions.
   */
  restart(before: number): void {
    const { count, period } = this;
    this.countAtClock -= count;
    this.due = period?.unit === "instructions" ? period.length - (before % period.length) : this.due - count;
    this.count = 0;
  }

  /** Call after each timing packet. */
  noteClock(isTracing: boolean): void {
    this.countAtClock = this.count;
    if (isTracing) this.reschedule();
  }

  pause(): void {
    this.wasPaused = true;
  }

  /** Call before running code under a new time. Between timing packets, an instruction counts as a tick. */
  reschedule(): void {
    if (this.periodTicks === 0) return;
    const time = this.timeAt(this.count);
    if (this.wasPaused && this.periodAt(time + 1) > this.sampledPeriod) {
      this.sampledPeriod = this.periodAt(time + 1);
      this.wasPaused = false;
    }
    this.due = this.count + Math.max(1, this.sampledPeriod + this.periodTicks - time);
  }

  /** Call when the instruction that was due has been sampled. */
  sampled(): void {
    if (this.periodTicks === 0) {
      this.due += this.period?.length ?? 0;
      return;
    }
    const time = this.timeAt(this.due);
    this.sampledPeriod = this.periodAt(time);
    // A damaged time may be too large for a period to add anything to it.
    this.due += Math.max(1, this.sampledPeriod + this.periodTicks - time);
  }

  /** Puts its state in the registers of the fast path. */
  storeState(words: Int32Array, doubles: Float64Array): void {
    words[DecoderI32.Executed] = 0;
    words[DecoderI32.Stop] = Math.min(this.due - this.count, Limit.Instructions);
    words[DecoderI32.WasPaused] = this.wasPaused ? 1 : 0;
    doubles[DecoderF64.InstructionsBefore] = this.count;
    doubles[DecoderF64.CountAtClock] = this.countAtClock;
    doubles[DecoderF64.Due] = this.due;
    doubles[DecoderF64.PeriodInstructions] = this.period?.length ?? 0;
    doubles[DecoderF64.PeriodTicks] = this.periodTicks;
    doubles[DecoderF64.SampledPeriod] = this.sampledPeriod;
  }

  loadState(words: Int32Array, doubles: Float64Array): void {
    this.count += words[DecoderI32.Executed];
    this.wasPaused = words[DecoderI32.WasPaused] !== 0;
    this.countAtClock = doubles[DecoderF64.CountAtClock];
    this.due = doubles[DecoderF64.Due];
    this.sampledPeriod = doubles[DecoderF64.SampledPeriod];
  }

  private timeAt(count: number): number {
    return (Number.isFinite(this.clock.now) ? this.clock.now : 0) + (count - this.countAtClock);
  }

  private periodAt(time: number): number {
    return Math.floor(time / this.periodTicks) * this.periodTicks;
  }
}
