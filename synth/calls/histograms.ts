import { countUpTo } from "../../decoder/memory/columns.js";

/** Each doubling of a value is cut into 2 ** this many buckets. */
const PRECISION_BITS = 7;
/** A bucket is the leading bits of a float, without its sign. */
const BUCKETS = 2 ** (8 + PRECISION_BITS);

/** Enough for an ordinary window, which so never has to grow. */
const FIRST_SLOTS = 1 << 14;

const enum Slot {
  /** `BUCKETS` for each histogram before it, and its bucket. */
  Key,
  /** 0 in an empty slot. */
  Count,
  Greatest,
  Size,
}

/** Gives the value at a percentile of a histogram with so many values. All that were not added are 0. */
export type Percentiles = (histogram: number, count: number, percent: number) => number;

/**
 * Numbered histograms with logarithmic buckets, in one hash table. A bucket keeps its greatest value, so a percentile is
 * a real value, less than 1% above the true one.
 */
export class Histograms {
  private slots = new Float64Array(FIRST_SLOTS * Slot.Size);
  private mask = FIRST_SLOTS - 1;
  private used = 0;

  add(histogram: number, value: number, count = 1): void {
    const at = this.slotOf(histogram, bucketOf(value));
    const { slots } = this;
    if (value > slots[at + Slot.Greatest]) slots[at + Slot.Greatest] = value;
    slots[at + Slot.Count] += count;
  }

  /** As plain data. */
  save(): Float64Array {
    const { slots } = this;
    const saved = new Float64Array(this.used * Slot.Size);
    for (let from = 0, to = 0; to < saved.length; from += Slot.Size) {
      if (slots[from + Slot.Count] === 0) continue;
      for (let field = 0; field < Slot.Size; field++) saved[to++] = slots[from + field];
    }
    return saved;
  }

  /** `numbers` translates those of the saved histograms. */
  merge(saved: Float64Array, numbers?: ArrayLike<number>): void {
    for (let at = 0; at < saved.length; at += Slot.Size) {
      const histogram = Math.floor(saved[at + Slot.Key] / BUCKETS);
      this.add(numbers ? numbers[histogram] : histogram, saved[at + Slot.Greatest], saved[at + Slot.Count]);
    }
  }

  /** For when all values are in. */
  percentiles(): Percentiles {
    const saved = this.save();
    const keys = new Float64Array(this.used).map((_, row) => saved[row * Slot.Size + Slot.Key]).sort();
    return (histogram, count, percent) => {
      const first = histogram * BUCKETS;
      let greater = count - Math.ceil((count * percent) / 100);
      for (let rank = countUpTo(keys, first + BUCKETS - 1) - 1; rank >= 0 && keys[rank] >= first; rank--) {
        const at = this.slotOf(histogram, keys[rank] - first);
        greater -= this.slots[at + Slot.Count];
        if (greater < 0) return this.slots[at + Slot.Greatest];
      }
      return 0;
    };
  }

  /** A new slot must get a count at once. It may replace `slots`. */
  private slotOf(histogram: number, bucket: number): number {
    const { slots, mask } = this;
    const key = histogram * BUCKETS + bucket;
    const mixed = Math.imul(Math.imul(histogram, 0x9e3779b1) ^ bucket, 0x85ebca6b);
    for (let slot = (mixed ^ (mixed >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const at = slot * Slot.Size;
      if (slots[at + Slot.Count] === 0) return this.claim(at, histogram, bucket);
      if (slots[at + Slot.Key] === key) return at;
    }
  }

  private claim(at: number, histogram: number, bucket: number): number {
    if (2 * this.used > this.mask) {
      this.grow();
      return this.slotOf(histogram, bucket);
    }
    this.used++;
    this.slots[at + Slot.Key] = histogram * BUCKETS + bucket;
    return at;
  }

  private grow(): void {
    const saved = this.save();
    this.slots = new Float64Array(2 * this.slots.length);
    this.mask = 2 * this.mask + 1;
    this.used = 0;
    this.merge(saved);
  }
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** The exponent and leading digits of a float are a logarithmic scale. */
function bucketOf(value: number): number {
  float[0] = value;
  return (floatBits[0] >> (23 - PRECISION_BITS)) & (BUCKETS - 1);
}
