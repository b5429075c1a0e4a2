import { SyncPointFinder } from "../../../decoder/packets/psb.js";
import { type ByteSource, readBytes } from "../../base/byte-source.js";
import { sourceOfSpan } from "./queue.js";

/** Trace bytes in the file. */
export interface Span {
  readonly offset: number;
  readonly size: number;
}

/** perf pads each AUX buffer with zeros to a multiple of eight bytes. */
export const MAX_PADDING = 7;
const COMPARED_AT_ONCE = 1 << 16;

/** Snapshots copy a whole ring buffer, and so repeat whatever the last one held that has not been overwritten. */
export class OverlapFinder {
  private readonly finder = new SyncPointFinder();

  constructor(private readonly file: ByteSource) {}

  /**
   * Where new trace starts in `next`. If it goes on from `previous`, `unused` is the padding at the end of that.
   * Otherwise it starts at the first PSB, as what lies before cannot be decoded.
   */
  newPart(previous: Span | undefined, next: Span): { start: number; continues: boolean; unused: number } {
    const psbs = this.psbsOf(next, 0);
    const anchor = previous && this.lastPsbOf(previous);
    if (previous && anchor !== undefined) {
      const unused = this.paddingOf(previous);
      const tail = previous.size - unused - anchor;
      // Without time stamps a loop's trace repeats itself, so the longest overlap that matches throughout wins.
      for (const psb of psbs.toReversed()) {
        const before = Math.min(psb - psbs[0], anchor);
        const after = Math.min(tail, next.size - psb);
        const matches = (from: number, length: number): boolean =>
          this.isSame(previous.offset + anchor + from, next.offset + psb + from, length);
        if (matches(0, after) && matches(-before, before))
          return { start: psb + after, continues: true, unused: after < tail ? 0 : unused };
      }
    }
    return { start: psbs[0] ?? next.size, continues: false, unused: 0 };
  }

  private psbsOf({ offset, size }: Span, from: number): number[] {
    const source = sourceOfSpan(this.file, offset, size);
    const positions = [];
    for (let psb = this.finder.next(source, from, size); psb; psb = this.finder.next(source, psb.position + 1, size)) {
      positions.push(psb.position);
    }
    return positions;
  }

  private lastPsbOf(span: Span): number | undefined {
    for (let reach = COMPARED_AT_ONCE; ; reach *= 4) {
      const last = this.psbsOf(span, Math.max(0, span.size - reach)).at(-1);
      if (last !== undefined || reach >= span.size) return last;
    }
  }

  private paddingOf({ offset, size }: Span): number {
    const end = readBytes(this.file, offset + size - MAX_PADDING, MAX_PADDING);
    return MAX_PADDING - 1 - end.findLastIndex((byte) => byte !== 0);
  }

  private isSame(first: number, second: number, length: number): boolean {
    // The first part is short, as most candidates differ within their PSB+.
    for (let done = 0, buffer = 64; done < length; done += buffer, buffer = COMPARED_AT_ONCE) {
      const size = Math.min(buffer, length - done);
      if (!readBytes(this.file, first + done, size).equals(readBytes(this.file, second + done, size))) return false;
    }
    return true;
  }
}
