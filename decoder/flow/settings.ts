import { Returns } from "../code/block-layout.js";
import type { Site } from "../code/sites.js";
import type { Arena } from "../memory/arena.js";
import type { ClockSettings } from "../packets/clock.js";
import { TraceBuffer, type TraceSource } from "../packets/trace-buffer.js";
import type { CycleSettings } from "./cycle-rows.js";
import type { Errata } from "./errata.js";
import type { SamplingPeriod } from "./instruction-counter.js";
import { RowBatch } from "./rows.js";
import type { WalkerHooks } from "./walker.js";

/** Sees each step of a decoder within its range. */
export interface DecoderObserver {
  /** One packet or a PSB+, from `position` in the queue. */
  onPackets(bytes: Uint8Array, position: number): void;
  /** The rows from `first` on are new. */
  onRows(rows: RowBatch, first: number): void;
}

/** What the PSBs of a queue say of its times. The answers depend on the trace alone. */
export interface QueueTimes {
  /** Whether they rule out that it is `ticks` at `position`. */
  contradicts(position: number, ticks: number): boolean;
  /** The time for what comes before the first usable TSC. */
  firstTime(): number;
}

export interface DecoderSettings {
  readonly clock: ClockSettings;
  /** Undefined if times are not wanted. */
  readonly times?: QueueTimes;
  /** False if the trace was recorded without branch packets. */
  readonly hasBranches: boolean;
  readonly period: SamplingPeriod | undefined;
  /** 1 reads no code, and samples each address in the trace. 2 samples only those of PSBs. */
  readonly quick: number;
  readonly hasEventTrace: boolean;
  /** Spares the rows for the PSBs that only restate where the flow is, and for the ratios of all. */
  readonly omitsPsbRows?: boolean;
  readonly errata: Errata;
  readonly isUntraced: WalkerHooks["isUntraced"];
  readonly mayFilterByCr3: WalkerHooks["mayFilterByCr3"];
  /** Whether a site is in the page in which the kernel runs the instructions that uprobes have displaced. */
  readonly isProbePage: (site: Site) => boolean;
  /** Whether a guest may go on across a vague PSB. No range starts at one for which this holds. */
  readonly mayHideGuest: (position: number) => boolean;
  /** Asks for `RowKind.Cycles` rows. */
  readonly cycles?: CycleSettings;
  readonly observer?: DecoderObserver;
}

/** What a decoder needs in the arena of its blocks. It can serve one decoder after another. */
export class DecoderMemory {
  readonly trace: TraceBuffer;
  readonly rows: RowBatch;
  readonly returns: Int32Array;

  constructor(arena: Arena, source: TraceSource, bufferBytes: number) {
    this.trace = new TraceBuffer(source, arena.allocate<Uint8Array>(Uint8Array, bufferBytes));
    this.rows = new RowBatch(arena);
    this.returns = arena.allocate<Int32Array>(Int32Array, Returns.Entries);
  }
}
