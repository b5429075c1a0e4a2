import type { SyncPoint } from "../../../decoder/packets/psb.js";
import type { KnownPsbs } from "./known-psbs.js";

/** The PSBs of one queue at which decoding can start. */
export class QueuePsbs {
  /** The answers of `mayHideGuest`. */
  private readonly verdicts = new Map<number, boolean>();

  constructor(
    private readonly all: KnownPsbs,
    private readonly tracesKernel: boolean,
  ) {}

  /** The first in `[from, limit)`. */
  next(from: number, limit: number): SyncPoint | undefined {
    let psb = this.all.next(from, limit);
    while (psb?.isVague && this.mayHideGuest(psb.position)) psb = this.all.next(psb.position + 1, limit);
    return psb;
  }

  /** Those in `[first, end)`, the last one first. */
  *backFrom(end: number, first: number): Generator<SyncPoint> {
    for (const psb of this.all.backFrom(end, first)) if (!psb.isVague || !this.mayHideGuest(psb.position)) yield psb;
  }

  /**
   * For a vague PSB, one with neither an address nor a PIP: whether a guest may run there. It may if the last PSB that
   * says anything is of a processor with guests. Only the packets before it can then tell.
   */
  mayHideGuest(position: number): boolean {
    if (!this.tracesKernel) return false;
    let verdict = this.verdicts.get(position);
    if (verdict !== undefined) return verdict;
    const vague = [position];
    for (const psb of this.all.backFrom(position, 0)) {
      verdict = psb.isVague ? this.verdicts.get(psb.position) : psb.hasGuests;
      if (verdict !== undefined) break;
      vague.push(psb.position);
    }
    for (const it of vague) this.verdicts.set(it, verdict ?? false);
    return verdict ?? false;
  }
}
