import type { CalledFunction } from "../../../synth/calls/call-events.js";
import type { Unit } from "../amounts.js";
import type { Call } from "../calls/call.js";

export const LATENCY_MEASURES = ["wall", "traced", "instructions"] as const;
/** Each counts a call's callees too. `traced` leaves out time off the processor, in untraced code or on other stacks. */
export type LatencyMeasure = (typeof LATENCY_MEASURES)[number];

/** The calls with `from <= amount < to`. */
export interface LatencyBucket {
  readonly from: number;
  readonly to: number;
  readonly count: number;
}

export interface SlowCall extends Call {
  /** By the measure that was asked for. */
  readonly amount: number;
  /** Innermost first, from the function itself. */
  readonly stack: readonly CalledFunction[];
  /** The value of `--time` that shows the call, if there are time stamps. */
  readonly time: string | undefined;
}

export interface Latencies {
  readonly by: LatencyMeasure;
  readonly unit: Unit;
  /** How many were seen whole. */
  readonly calls: number;
  /** Each is the amount of a real call, less than 1% above the true percentile. Null if no call was seen whole. */
  readonly percentiles: Readonly<Record<"p50" | "p90" | "p99" | "p99.9" | "max", number>> | null;
  /** From the first that has a call to the last. Each is about twice as wide as the one before. */
  readonly buckets: readonly LatencyBucket[];
  /** How many calls were seen only in part. They are in no bucket, but may be among the slowest. */
  readonly partial: number;
  readonly slowest: readonly SlowCall[];
}
