import { type AddressSpace, EMPTY_SPACE } from "../code/address-space.js";
import { NO_SITE, type Site } from "../code/sites.js";
import type { Clock } from "../packets/clock.js";
import type { InstructionCounter } from "./instruction-counter.js";
import { RowKind } from "./row-layout.js";
import type { PacketEvent, RowBatch } from "./rows.js";

/** Whose code a queue ran, for as long as nothing changed. */
export interface Context {
  /** Names it in a `RowKind.Context` row. */
  readonly token: number;
  readonly space: AddressSpace;
  /** The first tick at which it no longer holds. */
  readonly until: number;
  /** In a trace of the kernel: how the next thread takes over, if that is seen before `until`. */
  readonly handover?: Handover;
}

/** A switch of threads that the trace shows before the records confirm it. */
interface Handover {
  /** The branch to this address is the old thread's last. */
  readonly address: bigint;
  /** The tick at which the old thread began to leave. */
  readonly earliest: number;
  next(): Context;
}

/**
 * The part of a queue to report. Two ranges that meet, where one's end is the other's start, together give each row
 * exactly once: both decide by the time that the packets since the same PSB give.
 */
export interface DecodeRange {
  /** The range starts at the first time of at least `startTime` after this PSB. Decoding may start sooner. */
  readonly startPosition: number;
  /** Minus infinity starts the range right at the PSB. */
  readonly startTime: number;
  /** The range ends at the first time of at least `endTime` after this PSB. */
  readonly endPosition: number;
  /** Minus infinity ends the range right at the PSB. */
  readonly endTime: number;
  /** The instructions that ran in this queue before the range. */
  instructionsBefore(): number;
  contextAt(time: number): Context;
}

const enum Phase {
  Before,
  Inside,
  After,
}

/** Stamps rows with their time and context, and keeps only those of the range. */
export class RowWriter {
  /** The time of the next row. */
  time = Number.NEGATIVE_INFINITY;
  /** The next time at which the range or the context changes. */
  horizon = Number.NEGATIVE_INFINITY;
  space: AddressSpace = EMPTY_SPACE;
  /** Flags that describe the processor's state, and so go on every row. */
  stateFlags = 0;

  /** Like `time`, but knowing nothing from before the last PSB. */
  private localTime = Number.NEGATIVE_INFINITY;
  private phase = Phase.Before;
  private mayStart = false;
  private mayEnd = false;
  private context: Context | undefined;
  /** Set if the context began by a handover, and so before the time that the records give it. */
  private earlyBy: Handover | undefined;
  private token = -1;
  private finalLength = 0;

  constructor(
    private readonly rows: RowBatch,
    private readonly counter: InstructionCounter,
    private readonly range: DecodeRange,
  ) {}

  get isInside(): boolean {
    return this.phase === Phase.Inside;
  }

  get hasEnded(): boolean {
    return this.phase === Phase.After;
  }

  /** Once the range has ended: the queue has no further row before this time. */
  get quietUntil(): number {
    return this.localTime;
  }

  add(kind: RowKind, flags: number, from: Site, to: number): void {
    this.rows.add(kind, flags | this.stateFlags, from, to, this.time, this.counter.count);
  }

  addEvent(site: Site, event: PacketEvent, flags = 0): void {
    this.add(RowKind.Event, flags, site, this.rows.events.push(event) - 1);
  }

  /** Lets the following rows have the time `now`, unless that would take them back. */
  advance(now: number): void {
    if (now <= this.localTime || this.phase === Phase.After) return;
    if (now >= this.horizon) this.cross(now);
    this.localTime = now;
    if (now > this.time) this.time = now;
  }

  get switchAddress(): bigint | undefined {
    return this.context?.handover?.address;
  }

  /** Call right after a branch to `switchAddress`. A switch that comes too soon for the records is none of theirs. */
  passSwitch(clock: Clock): void {
    this.handOverBy(this.localTime + clock.greatestLagAt(this.localTime));
  }

  /**
   * Call where tracing starts. The trace of chosen threads stops after one has begun to leave, and starts again before
   * the next has its record.
   */
  passStart(now: number): void {
    if (!this.context?.handover) return;
    this.advance(now);
    this.handOverBy(now);
  }

  /** A PSB before this position changes neither the range nor the context, unless its time does. */
  get plainPsbsEnd(): number {
    return this.phase === Phase.Inside && !this.earlyBy ? this.range.endPosition : 0;
  }

  /** Call at a PSB, once all that came before it is reported. */
  reachPsb(position: number): void {
    if (this.phase === Phase.After) return;
    this.mayStart = position >= this.range.startPosition;
    this.mayEnd = position >= this.range.endPosition;
    this.localTime = Number.NEGATIVE_INFINITY;
    this.horizon = Number.NEGATIVE_INFINITY;
    if (this.range.startTime === Number.NEGATIVE_INFINITY) this.cross(Number.NEGATIVE_INFINITY);
  }

  reachEndOfTrace(): void {
    if (this.phase === Phase.After) return;
    this.end();
    this.localTime = Number.POSITIVE_INFINITY;
  }

  /** Removes what lies outside the range. Rows are added without asking, as that is faster. */
  trim(): void {
    if (this.phase === Phase.Before) this.rows.clear();
    else if (this.phase === Phase.After) this.rows.length = this.finalLength;
  }

  private handOverBy(time: number): void {
    const handover = this.context?.handover;
    if (!handover || this.phase === Phase.After || time < handover.earliest) return;
    this.earlyBy = handover;
    this.enter(handover.next(), this.localTime);
  }

  private cross(now: number): void {
    const { range } = this;
    if (this.mayEnd && now >= range.endTime) {
      this.end();
      return;
    }
    if (this.phase === Phase.Before && this.mayStart && now >= range.startTime) {
      this.phase = Phase.Inside;
      this.rows.clear();
      this.counter.restart(range.instructionsBefore());
      this.token = -1;
    }
    this.enter(this.earlyContextAt(now) ?? range.contextAt(now), now);
  }

  /** A PSB's time is exact. If it is before the switch that seemed to be made, that was one whose records are lost. */
  private earlyContextAt(now: number): Context | undefined {
    const { context, earlyBy } = this;
    const isAtPsb = this.localTime === Number.NEGATIVE_INFINITY;
    if (context && earlyBy && now < context.until && !(isAtPsb && now < earlyBy.earliest)) return context;
    this.earlyBy = undefined;
    return undefined;
  }

  private enter(context: Context, now: number): void {
    const { range } = this;
    this.context = context;
    this.space = context.space;
    if (context.token !== this.token) {
      this.token = context.token;
      this.time = Math.max(this.time, now);
      this.add(RowKind.Context, 0, NO_SITE, context.token);
    }
    const start = this.phase === Phase.Before && this.mayStart ? range.startTime : Number.POSITIVE_INFINITY;
    this.horizon = Math.min(context.until, start, this.mayEnd ? range.endTime : Number.POSITIVE_INFINITY);
  }

  private end(): void {
    if (this.phase === Phase.Inside) this.add(RowKind.End, 0, NO_SITE, 0);
    this.finalLength = this.phase === Phase.Inside ? this.rows.length : 0;
    this.phase = Phase.After;
    this.horizon = Number.POSITIVE_INFINITY;
  }
}
