import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { countUpTo } from "../../../decoder/memory/columns.js";

export interface RangeOf<T> extends OffsetRange {
  readonly value: T;
}

/** Finds the range that holds an offset. Where ranges overlap, the one that was listed first holds it. */
export class RangeTable<T> {
  /** Every start and end, ascending. They cut the offsets into pieces: piece `i` lies before bound `i`. */
  private readonly bounds: Float64Array;
  private readonly values: (T | undefined)[];

  constructor(ranges: readonly RangeOf<T>[]) {
    const all = new Float64Array(2 * ranges.length);
    ranges.forEach(({ from, to }, index) => {
      all[2 * index] = from;
      all[2 * index + 1] = to;
    });
    const bounds = all.sort().filter((bound, index) => index === 0 || bound !== all[index - 1]);
    this.bounds = bounds;
    this.values = new Array<T | undefined>(bounds.length + 1).fill(undefined);
    // Links lead past the pieces that are taken, so that many overlaps cost no more than few.
    const links = new Int32Array(bounds.length + 2).map((_, piece) => piece);
    const firstFree = (start: number): number => {
      let piece = start;
      for (; links[piece] !== piece; piece = links[piece]) links[piece] = links[links[piece]];
      return piece;
    };
    for (const { from, to, value } of ranges) {
      const end = countUpTo(bounds, to);
      for (let piece = firstFree(countUpTo(bounds, from)); piece < end; piece = firstFree(piece)) {
        this.values[piece] = value;
        links[piece] = piece + 1;
      }
    }
  }

  at(offset: number): T | undefined {
    return this.values[countUpTo(this.bounds, offset)];
  }

  /** The part of `within` around an offset for which `at` gives the same. */
  sameAround(offset: number, within: OffsetRange): OffsetRange {
    const piece = countUpTo(this.bounds, offset);
    const { from, to } = within;
    return { from: Math.max(this.bounds[piece - 1] ?? from, from), to: Math.min(this.bounds[piece] ?? to, to) };
  }
}

export function rangesOf<T>(value: T, ranges: readonly OffsetRange[]): RangeOf<T>[] {
  return ranges.map(({ from, to }) => ({ from, to, value }));
}
