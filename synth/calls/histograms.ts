import { PairTable } from "./pair-index.js";

/** Each doubling of a value is cut into 2 ** this many buckets. */
const PRECISION_BITS = 7;
/** A bucket is the leading bits of a float, without its sign. */
const BUCKETS = 2 ** (8 + PRECISION_BITS);
const NO_ROW = -1;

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
    const { amounts } = this.buckets;
    const { tops, lower } = this.linkRows();
    return (histogram, count, percent) => {
      let greater = count - Math.ceil((count * percent) / 100);
      for (let row = tops[histogram] ?? NO_ROW; row !== NO_ROW; row = lower[row]) {
        greater -= amounts[row * Bucket.Size + Bucket.Count];
        if (greater < 0) return amounts[row * Bucket.Size + Bucket.Greatest];
      }
      return 0;
    };
  }

  /** For each histogram the row of its highest bucket, and for each row that of the next lower one. */
  private linkRows(): { tops: Int32Array; lower: Int32Array } {
    const { count, first: histograms, second: buckets } = this.buckets;
    const lastInBucket = new Int32Array(BUCKETS).fill(NO_ROW);
    const lower = new Int32Array(count);
    // The rows are first listed by their bucket, whatever their histogram, and then moved over in that order.
    let histogramCount = 0;
    for (let row = 0; row < count; row++) {
      lower[row] = lastInBucket[buckets[row]];
      lastInBucket[buckets[row]] = row;
      histogramCount = Math.max(histogramCount, histograms[row] + 1);
    }
    const tops = new Int32Array(histogramCount).fill(NO_ROW);
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      for (let row = lastInBucket[bucket]; row !== NO_ROW; ) {
        const next = lower[row];
        lower[row] = tops[histograms[row]];
        tops[histograms[row]] = row;
        row = next;
      }
    }
    return { tops, lower };
  }
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** The exponent and leading digits of a float are a logarithmic scale. */
function bucketOf(value: number): number {
  float[0] = value;
  return (floatBits[0] >> (23 - PRECISION_BITS)) & (BUCKETS - 1);
}
