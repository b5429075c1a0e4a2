// Which calls are slow, and which stand for the typical one.

import type { MeasuredCalls } from "../calls/measured-calls.js";

/** What counts as slow among some calls. Times are in the view's unit. */
export interface Norm {
  /** The medians. */
  readonly duration: number;
  readonly instructions: number;
  /** A call that exceeds a median by this much is slow. */
  readonly timeMargin: number;
  readonly instructionMargin: number;
  /** Infinite with time stamps, where system calls count by their time. */
  readonly systemCallMargin: number;
  /** The traced time of an instruction, on average. */
  readonly pace: number;
  /** A difference of traced time below this may be no more than the steps of the clock. */
  readonly blur: number;
  /** Whether the typical call is shorter than that. */
  readonly isCoarse: boolean;
}

/** Of the calls that were seen whole. */
export interface Percentiles {
  readonly p50: number;
  readonly p99: number;
  readonly max: number;
}

export interface Outliers {
  readonly norm: Norm;
  /** Ordinals, ascending. */
  readonly slow: Int32Array;
  readonly typical: Int32Array;
}

/** With fewer, none is typical. */
export const MIN_CALLS = 3;
/** A slow call exceeds the median by this share of it, and by so many median deviations: four standard ones. */
const MIN_EXCESS = 0.5;
const MIN_DEVIATIONS = 6;
const MIN_EXTRA_INSTRUCTIONS = 50;
/** Extra instructions make no slow call where they are lost in the time that it waits. */
const MIN_SHARE_OF_DURATION = 0.1;
/** Nanoseconds for an instruction, where the clock never ticks inside a call. */
const USUAL_PACE = 0.25;
/** Enough to meet a path that one call in a hundred takes. */
const MAX_TYPICAL_CALLS = 600;
const MAX_TYPICAL_INSTRUCTIONS = 1e7;

/** `whole` has at least `MIN_CALLS` ordinals. `tick` is the step of the clock, or 0 without time stamps. */
export function findOutliers(calls: MeasuredCalls, whole: Int32Array, tick: number): Outliers {
  const { duration, traced, instructions, systemCalls } = calls;
  const valuesOf = (measure: (ordinal: number) => number) => new Float64Array(whole).map(measure);
  const untracedOf = (ordinal: number): number => duration[ordinal] - traced[ordinal];
  const counts = spreadOf(valuesOf((ordinal) => instructions[ordinal]));
  const times = spreadOf(valuesOf((ordinal) => duration[ordinal]));
  const untraced = spreadOf(valuesOf(untracedOf));
  const made = spreadOf(valuesOf((ordinal) => systemCalls[ordinal]));
  const systemCallMargin = tick > 0 ? Number.POSITIVE_INFINITY : Math.max(1, made.margin);
  const sumOf = (column: Float64Array) => whole.reduce((sum, ordinal) => sum + column[ordinal], 0);
  const pace = sumOf(traced) / sumOf(instructions) || USUAL_PACE;
  const leastInstructions = (MIN_SHARE_OF_DURATION * times.median) / pace;
  const instructionMargin = Math.max(counts.margin, MIN_EXTRA_INSTRUCTIONS, leastInstructions);
  const blur = 2 * tick;
  const isCoarse = tick > 0 && times.median <= blur;
  // Under a coarse clock most calls take 0 or one tick, and their instructions tell more of their time.
  const timeMargin = Math.max(isCoarse ? 0 : times.margin, untraced.margin, instructionMargin * pace);
  const isSlow = (ordinal: number): boolean =>
    instructions[ordinal] - counts.median >= instructionMargin ||
    systemCalls[ordinal] - made.median >= systemCallMargin ||
    untracedOf(ordinal) - untraced.median >= timeMargin ||
    duration[ordinal] - times.median >= timeMargin + blur;
  const wanted = Math.max(1, Math.min(MAX_TYPICAL_CALLS, Math.floor(MAX_TYPICAL_INSTRUCTIONS / (counts.median + 1))));
  return {
    norm: {
      duration: times.median,
      instructions: counts.median,
      timeMargin,
      instructionMargin,
      systemCallMargin,
      pace,
      blur,
      isCoarse,
    },
    slow: whole.filter(isSlow),
    typical: sampleOf(
      whole.filter((ordinal) => !isSlow(ordinal)),
      wanted,
    ),
  };
}

export function percentilesOf(column: Float64Array, ordinals: Int32Array): Percentiles | undefined {
  if (ordinals.length === 0) return undefined;
  const sorted = new Float64Array(ordinals).map((ordinal) => column[ordinal]).sort();
  return { p50: percentileOf(sorted, 50), p99: percentileOf(sorted, 99), max: percentileOf(sorted, 100) };
}

/** The value of a real call, from ascending values. */
function percentileOf(sorted: Float64Array, percent: number): number {
  return sorted[Math.max(0, Math.ceil((sorted.length * percent) / 100) - 1)];
}

/** Sorts the values. */
export function medianOf(values: Float64Array): number {
  return percentileOf(values.sort(), 50);
}

/** By medians, which the outliers themselves do not move. */
function spreadOf(values: Float64Array): { median: number; margin: number } {
  const median = medianOf(values);
  const deviation = medianOf(values.map((value) => Math.abs(value - median)));
  return { median, margin: Math.max(MIN_EXCESS * median, MIN_DEVIATIONS * deviation) };
}

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** One from each of `count` equal parts, at a place that varies, so that no period of the program is met in step. */
function sampleOf(ordinals: Int32Array, count: number): Int32Array {
  if (ordinals.length <= count) return ordinals;
  const partStart = (part: number): number => Math.floor((part * ordinals.length) / count);
  return new Int32Array(count).map((_, part) => {
    const share = ((part + 1) * GOLDEN_RATIO) % 1;
    return ordinals[partStart(part) + Math.floor(share * (partStart(part + 1) - partStart(part)))];
  });
}
