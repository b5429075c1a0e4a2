import { grown } from "../../decoder/memory/columns.js";
import type { CallListener } from "./assembler.js";
import type { CallStack, OpenCall } from "./open-call.js";
import { PairIndex } from "./pair-index.js";
import { PerStack } from "./per-stack.js";

export interface FunctionTotal {
  readonly calls: number;
  /** How many of the calls were seen only in part. They add to the sums, but not to `mean`, `p50`, `p99` or `max`. */
  readonly partial: number;
  /** With its callees and untraced time. A call inside another of the same function is not counted again. */
  readonly total: number;
  /** The traced time outside its callees. */
  readonly self: number;
  /** The rest of the time outside its callees: off the processor, in untraced code, or on another stack. */
  readonly untraced: number;
  /** Outside its callees. */
  readonly instructions: number;
  /** Null if no call was seen whole. */
  readonly mean: number | null;
  /** The duration of a real call, less than 1% above the true percentile. */
  readonly p50: number | null;
  readonly p99: number | null;
  readonly max: number | null;
}

const enum Sum {
  Calls,
  WholeCalls,
  WholeTotal,
  Total,
  Self,
  Untraced,
  Instructions,
  Size = 8,
}

/** Each doubling of a duration is cut into 2 ** this many buckets. */
const PRECISION_BITS = 7;

/** For one stack: how much time the calls of each function have covered so far. */
class Coverage {
  covered = new Float64Array(8);
  private readonly places = new PairIndex();

  placeOf(functionId: number): number {
    const place = this.places.numberOf(functionId, 0);
    if (place === this.covered.length) this.covered = grown(this.covered, 2 * place);
    return place;
  }
}

/** Sums calls by function, in memory that does not grow with the number of calls. */
export class FunctionTotals implements CallListener {
  private sums = new Float64Array(256 * Sum.Size);
  private readonly coverages = new PerStack(() => new Coverage());
  /** For a function and a bucket of durations: the count and the longest. */
  private readonly buckets = new PairIndex();
  private bucketValues = new Float64Array(512);

  open(call: OpenCall): void {
    const coverage = this.coverages.of(call.stack);
    const place = coverage.placeOf(call.functionId);
    call.note = coverage.covered[place];
  }

  close(call: OpenCall): void {
    const at = call.functionId * Sum.Size;
    if (at >= this.sums.length) this.sums = grown(this.sums, 2 * at);
    const { sums } = this;
    sums[at + Sum.Calls]++;
    sums[at + Sum.Instructions] += call.selfInstructions;
    if (call.isWhole) sums[at + Sum.WholeCalls]++;
    // Most calls fall between two ticks of a coarse clock. They need no look-up.
    if (call.total === 0) return;
    sums[at + Sum.Self] += call.self;
    sums[at + Sum.Untraced] += call.untraced;
    this.addTotal(call, at);
    if (!call.isWhole) return;
    sums[at + Sum.WholeTotal] += call.total;
    this.addDuration(call);
  }

  retire(stack: CallStack): void {
    this.coverages.take(stack);
  }

  /** By the index of each function that was called. */
  results(): Map<number, FunctionTotal> {
    const histograms = this.histograms();
    const results = new Map<number, FunctionTotal>();
    for (let functionId = 0; functionId * Sum.Size < this.sums.length; functionId++) {
      const sums = this.sums.subarray(functionId * Sum.Size);
      if (sums[Sum.Calls] === 0) continue;
      const whole = sums[Sum.WholeCalls];
      const longer = histograms.get(functionId) ?? [];
      const zero = { count: longer.reduce((rest, { count }) => rest - count, whole), longest: 0 };
      const percentile = (percent: number) =>
        whole === 0 ? null : valueAtRank([zero, ...longer], (whole * percent) / 100);
      results.set(functionId, {
        calls: sums[Sum.Calls],
        partial: sums[Sum.Calls] - whole,
        total: sums[Sum.Total],
        self: sums[Sum.Self],
        untraced: sums[Sum.Untraced],
        instructions: sums[Sum.Instructions],
        mean: whole === 0 ? null : sums[Sum.WholeTotal] / whole,
        p50: percentile(50),
        p99: percentile(99),
        max: percentile(100),
      });
    }
    return results;
  }

  /** What was covered while the call was open is recursion. */
  private addTotal(call: OpenCall, at: number): void {
    const coverage = this.coverages.of(call.stack);
    const place = coverage.placeOf(call.functionId);
    const { covered } = coverage;
    const nested = call.isLate ? covered[place] : call.isOpened ? covered[place] - call.note : 0;
    const added = Math.max(0, call.total - nested);
    covered[place] += added;
    this.sums[at + Sum.Total] += added;
  }

  private addDuration({ functionId, total }: OpenCall): void {
    const at = 2 * this.buckets.numberOf(functionId, bucketOf(total));
    if (at === this.bucketValues.length) this.bucketValues = grown(this.bucketValues, 2 * at);
    const { bucketValues } = this;
    bucketValues[at]++;
    if (total > bucketValues[at + 1]) bucketValues[at + 1] = total;
  }

  private histograms(): Map<number, Bucket[]> {
    const histograms = new Map<number, Bucket[]>();
    this.buckets.forEach((functionId, _, number) => {
      const histogram = histograms.get(functionId) ?? [];
      histogram.push({ count: this.bucketValues[2 * number], longest: this.bucketValues[2 * number + 1] });
      histograms.set(functionId, histogram);
    });
    for (const histogram of histograms.values()) histogram.sort((a, b) => a.longest - b.longest);
    return histograms;
  }
}

interface Bucket {
  readonly count: number;
  readonly longest: number;
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** The exponent and leading digits of a float are a logarithmic scale. */
function bucketOf(duration: number): number {
  float[0] = duration;
  return floatBits[0] >> (23 - PRECISION_BITS);
}

function valueAtRank(histogram: readonly Bucket[], rank: number): number | null {
  let seen = 0;
  for (const { count, longest } of histogram) {
    seen += count;
    if (seen >= rank) return longest;
  }
  return null;
}
