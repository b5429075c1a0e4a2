import { SyncPointFinder } from "../../../decoder/packets/psb.js";
import type { TraceSource } from "../../../decoder/packets/trace-buffer.js";
import type { ByteSource } from "../../base/byte-source.js";
import { KnownPsbs } from "./known-psbs.js";
import { type FileRange, sourceOfRange } from "./queue.js";

/** The end of a queue, from `start` on. No trace is missing in it. */
export interface Segment {
  readonly source: TraceSource;
  readonly start: number;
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
  newPart(previous: Segment | undefined, buffer: FileRange): { start: number; continues: boolean; unused: number } {
    const next = sourceOfRange(this.file, buffer);
    const psbs = Array.from(new KnownPsbs(next, this.finder).within(0, next.size), (psb) => psb.position);
    const anchor = previous && this.lastPsbOf(previous);
    if (previous && anchor !== undefined) {
      const { source, start } = previous;
      const unused = paddingOf(source);
      const tail = source.size - unused - anchor;
      // Without time stamps a loop's trace repeats itself, so the longest overlap that matches throughout wins.
      for (const psb of psbs.toReversed()) {
        const before = Math.min(psb - psbs[0], anchor - start);
        const after = Math.min(tail, next.size - psb);
        const matches = (from: number, length: number): boolean =>
          isSame(source, anchor + from, next, psb + from, length);
        if (matches(0, after) && matches(-before, before))
          return { start: psb + after, continues: true, unused: after < tail ? 0 : unused };
      }
    }
    return { start: psbs[0] ?? next.size, continues: false, unused: 0 };
  }

  private lastPsbOf({ source, start }: Segment): number | undefined {
    const [last] = new KnownPsbs(source, this.finder).backFrom(source.size, start);
    return last?.position;
  }
}

function bytesOf(source: TraceSource, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  source.read(bytes, position);
  return bytes;
}

function paddingOf(source: TraceSource): number {
  const end = bytesOf(source, source.size - MAX_PADDING, MAX_PADDING);
  return MAX_PADDING - 1 - end.findLastIndex((byte) => byte !== 0);
}

function isSame(first: TraceSource, firstAt: number, second: TraceSource, secondAt: number, length: number): boolean {
  // The first part is short, as most candidates differ within their PSB+.
  for (let done = 0, step = 64; done < length; done += step, step = COMPARED_AT_ONCE) {
    const size = Math.min(step, length - done);
    if (!bytesOf(first, firstAt + done, size).equals(bytesOf(second, secondAt + done, size))) return false;
  }
  return true;
}
