import { findPsb, PSB_SIZE } from "./packet.js";

/** The bytes of one queue, numbered from 0, in stretches between which trace is missing. */
export interface TraceSource {
  readonly size: number;
  /** Fills `into` from `position`. The range lies within one stretch. */
  read(into: Uint8Array, position: number): void;
  /** Where the stretch that holds `position` ends. */
  stretchEnd(position: number): number;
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
  private stretchEnd = 0;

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
    this.stretchEnd = position < source.size ? source.stretchEnd(position) : position;
    this.load(position);
  }

  /** Returns false at the end of the stretch. */
  refill(): boolean {
    if (this.at >= this.refillAt && this.start + this.end < this.stretchEnd) this.load(this.position);
    return this.at < this.end;
  }

  /** Returns false at the end of the trace. */
  nextStretch(): boolean {
    this.seek(this.stretchEnd);
    return this.end > 0;
  }

  /** Moves to the next PSB of this stretch, and gives up at the stretch's end or somewhere past `limit`. */
  skipToPsb(limit = Number.POSITIVE_INFINITY): boolean {
    while (this.position < limit && this.refill()) {
      const found = findPsb(this.bytes, this.at, this.end);
      const isLastPiece = this.refillAt === this.end;
      if (found >= 0 && (found < this.refillAt || isLastPiece)) {
        this.at = found;
        return true;
      }
      if (isLastPiece) this.at = this.end;
      else this.at = found >= 0 ? Math.max(found - PSB_SIZE, this.refillAt) : this.end - PSB_SIZE;
    }
    return false;
  }

  private load(position: number): void {
    this.start = position;
    this.at = 0;
    this.end = Math.min(this.bytes.length, this.stretchEnd - position) | 0;
    this.refillAt = position + this.end < this.stretchEnd ? this.end - LOOKAHEAD : this.end;
    if (this.end > 0) this.source.read(this.bytes.subarray(0, this.end), position);
  }
}
