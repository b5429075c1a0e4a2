import { countUpTo } from "../../../decoder/memory/columns.js";
import type { SyncPoint, SyncPointFinder } from "../../../decoder/packets/psb.js";
import type { TraceSource } from "../../../decoder/packets/trace-buffer.js";

const MAX_REMEMBERED = 2048;
const FIRST_REACH_BACK = 6 * 1024;

/** Finds the PSBs of one queue, and remembers where it has looked: a search ends with many probes close together. */
export class KnownPsbs {
  /** In order. Each is the first PSB from its entry in `starts` on. */
  private psbs: SyncPoint[] = [];
  private starts: number[] = [];

  constructor(
    private readonly source: TraceSource,
    private readonly finder: SyncPointFinder,
  ) {}

  /** The first in `[from, limit)`. */
  next(from: number, limit: number): SyncPoint | undefined {
    if (this.psbs.length === MAX_REMEMBERED) [this.psbs, this.starts] = [[], []];
    const { psbs, starts } = this;
    const index = countUpTo(starts, from);
    const known = psbs[index - 1];
    if (known && known.position >= from) return known.position < limit ? known : undefined;
    const seenFrom = starts[index] ?? Number.POSITIVE_INFINITY;
    const found = this.finder.next(this.source, from, Math.min(limit, seenFrom));
    if (found) {
      psbs.splice(index, 0, found);
      starts.splice(index, 0, from);
    } else if (seenFrom < limit) {
      starts[index] = from;
      return this.next(from, limit);
    }
    return found;
  }

  /** Those in `[from, limit)`. */
  *within(from: number, limit: number): Generator<SyncPoint> {
    for (let psb = this.next(from, limit); psb; psb = this.next(psb.position + 1, limit)) yield psb;
  }

  /** Those in `[first, limit)`, the last one first. */
  *backFrom(limit: number, first: number): Generator<SyncPoint> {
    for (let end = limit, reach = FIRST_REACH_BACK; end > first; reach *= 2) {
      const start = Math.max(first, end - reach);
      yield* [...this.within(start, end)].reverse();
      end = start;
    }
  }
}
