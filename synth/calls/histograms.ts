import { countUpTo } from "../../decoder/memory/columns.js";
import { PairTable } from "./pair-index.js";

/** Each doubling of a value is cut into 2 ** this many buckets. */
const PRECISION_BITS = 7;
/** A bucket is the leading bits of a float, without its sign. */
const BUCKETS = 2 ** (8 + PRECISION_BITS);

const enum Bucket {
  Count,
  Greatest,
  Size,
}

/** A bucket in `Histograms.save`. */
const enum Saved {
  Histogram,
  Count,
  Greatest,
  Size,
}

/** Gives the value at a percentile of a histogram with so many values. All that were not added are 0. */
export type Percentiles = (histogram: number, count: number, percent: number) => number;

/**
 * Numbered histograms with logarithmic buckets. A bucket keeps its greatest value, so a percentile is a real value, less
 * than 1% above the true one.
 */
export class Histograms {
  /** Only those in use, by their histogram and their number in it. */
  private readonly buckets = new PairTable(Bucket.Size);

  add(histogram: number, value: number, count = 1): void {
    const at = this.buckets.rowOf(histogram, bucketOf(value));
    const { amounts } = this.buckets;
    if (value > amounts[at + Bucket.Greatest]) amounts[at + Bucket.Greatest] = value;
    amounts[at + Bucket.Count] += count;
  }

  clear(): void {
    this.buckets.clear();
  }

  /** As plain data. */
  save(): Float64Array {
    const { count, first: histograms, amounts } = this.buckets;
    const saved = new Float64Array(count * Saved.Size);
    for (let row = 0; row < count; row++) {
      saved[row * Saved.Size + Saved.Histogram] = histograms[row];
      saved[row * Saved.Size + Saved.Count] = amounts[row * Bucket.Size + Bucket.Count];
      saved[row * Saved.Size + Saved.Greatest] = amounts[row * Bucket.Size + Bucket.Greatest];
    }
    return saved;
  }

  /** `numbers` translates those of the saved histograms. */
  merge(saved: Float64Array, numbers?: ArrayLike<number>): void {
    for (let at = 0; at < saved.length; at += Saved.Size) {
      const histogram = saved[at + Saved.Histogram] | 0;
      this.add(numbers ? numbers[histogram] : histogram, saved[at + Saved.Greatest], saved[at + Saved.Count]);
    }
  }

  /** For when all values are in. */
  percentiles(): Percentiles {
    const { buckets } = this;
    const keys = new Float64Array(buckets.count);
    for (let row = 0; row < keys.length; row++) keys[row] = buckets.first[row] * BUCKETS + buckets.second[row];
    keys.sort();
    return (histogram, count, percent) => {
      const first = histogram * BUCKETS;
      let greater = count - Math.ceil((count * percent) / 100);
      for (let rank = countUpTo(keys, first + BUCKETS - 1) - 1; rank >= 0 && keys[rank] >= first; rank--) {
        const at = buckets.rowOf(histogram, keys[rank] - first);
        greater -= buckets.amounts[at + Bucket.Count];
        if (greater < 0) return buckets.amounts[at + Bucket.Greatest];
      }
      return 0;
    };
  }
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** The exponent and leading digits of a float are a logarithmic scale. */
function bucketOf(value: number): number {
  float[0] = value;
  return (floatBits[0] >> (23 - PRECISION_BITS)) & (BUCKETS - 1);
}
