import { findPsb, PSB_SIZE } from "./packet.js";

/** The bytes of one queue, numbered from 0, in segments between which trace is missing. */
export interface TraceSource {
  readonly size: number;
  /** Fills `into` from `position`. The range lies within one segment. */
  read(into: Uint8Array, position: number): void;
  /** Where the segment that holds `position` ends. */
  segmentEnd(position: number): number;
}

/** How far a reader may look past the current packet. It exceeds any PSB+. */
export const LOOKAHEAD = 2048;

/** A sliding view of a trace. */
export class TraceBuffer {
  /** The next packet. */
  at = 0;
  end = 0;
  /** From here on `refill` is due, as the look-ahead would otherwise fall short. */
  refillAt = 0;
  private start = 0;
  private segmentEnd = 0;

  constructor(
    private source: TraceSource,
    readonly bytes: Uint8Array,
  ) {}

  get position(): number {
    return this.start + this.at;
  }

  seek(position: number, source = this.source): void {
    const at = position - this.start;
    if (source === this.source && at >= 0 && at < this.refillAt) {
      this.at = at | 0;
      return;
    }
    this.source = source;
    this.segmentEnd = position < source.size ? source.segmentEnd(position) : position;
    this.load(position);
  }

  /** Returns false at the end of the segment. */
  refill(): boolean {
    if (this.at >= this.refillAt && this.start + this.end < this.segmentEnd) this.load(this.position);
    return this.at < this.end;
  }

  /** Returns false at the end of the trace. */
  nextSegment(): boolean {
    this.seek(this.segmentEnd);
    return this.end > 0;
  }

  /** Moves to the next PSB of this segment, and gives up at the segment's end or somewhere past `limit`. */
  skipToPsb(limit = Number.POSITIVE_INFINITY): boolean {
    while (this.position < limit && this.refill()) {
      const found = findPsb(this.bytes, this.at, this.end);
      const isLastLoad = this.refillAt === this.end;
      if (found >= 0 && (found < this.refillAt || isLastLoad)) {
        this.at = found;
        return true;
      }
      if (isLastLoad) this.at = this.end;
      else this.at = found >= 0 ? Math.max(found - PSB_SIZE, this.refillAt) : this.end - PSB_SIZE;
    }
    return false;
  }

  private load(position: number): void {
    this.start = position;
    this.at = 0;
    this.end = Math.min(this.bytes.length, this.segmentEnd - position) | 0;
    this.refillAt = position + this.end < this.segmentEnd ? this.end - LOOKAHEAD : this.end;
    if (this.end > 0) this.source.read(this.bytes.subarray(0, this.end), position);
  }
}
