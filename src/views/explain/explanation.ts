import type { Unit } from "../amounts.js";
import type { Cause } from "./causes.js";
import type { Percentiles } from "./outliers.js";

/** A call that took far longer, or ran far more instructions, than the typical one. */
export interface Outlier {
  readonly ordinal: number;
  readonly tid: number;
  /** In nanoseconds. Without time stamps, it counts the thread's instructions. */
  readonly start: bigint;
  readonly duration: number;
  readonly instructions: number;
  /** The first 16 values that PTWRITE wrote inside it. */
  readonly ptwrites: readonly bigint[];
}

export interface CallCauses {
  readonly unit: Unit;
  readonly functions: readonly string[];
  /** How many calls were seen from their entry to their end. Only those are compared. */
  readonly calls: number;
  /** Undefined without any call. */
  readonly duration: Percentiles | undefined;
  readonly instructions: Percentiles | undefined;
  /** At most 12: those in the code by the time that they cost in all, and then the others. */
  readonly causes: readonly Cause[];
  /** By their ordinals. */
  readonly outliers: readonly Outlier[];
}
