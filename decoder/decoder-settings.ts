import type { ClockSettings } from "./clock.js";
import type { CycleSettings } from "./cycle-reporter.js";
import type { Errata } from "./errata.js";
import type { FlowBatch } from "./flow.js";
import type { SamplingPeriod } from "./instruction-counter.js";
import type { WalkerHooks } from "./walker.js";

/** Sees each step of a decoder within its range. */
export interface DecoderObserver {
  /** One packet or a PSB+, from `position` in the queue. */
  onPackets(bytes: Uint8Array, position: number): void;
  /** The rows from `first` on are new. */
  onRows(rows: FlowBatch, first: number): void;
}

export interface DecoderSettings {
  readonly clock: ClockSettings;
  /** False if the trace was recorded without branch packets. */
  readonly hasBranches: boolean;
  readonly period: SamplingPeriod | undefined;
  /** 1 reads no code, and samples each address in the trace. 2 samples only those of PSBs. */
  readonly quick: number;
  readonly hasEventTrace: boolean;
  readonly errata: Errata;
  readonly isUntraced: WalkerHooks["isUntraced"];
  /** Asks for `RowKind.Cycles` rows. */
  readonly cycles?: CycleSettings;
  readonly observer?: DecoderObserver;
}
