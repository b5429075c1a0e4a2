import { ticksOfTsc } from "../../../decoder/packets/clock.js";
import { Leap } from "../../../decoder/packets/leap.js";
import type { SyncPointFinder } from "../../../decoder/packets/psb.js";
import type { TraceSource } from "../../../decoder/packets/trace-buffer.js";

export interface TimedPsb {
  readonly position: number;
  readonly ticks: number;
}

/** How far away a PSB may be to say something about a time. */
const REACH = 1 << 20;
const FIRST_REACH_BACK = 6 * 1024;
/** In ticks: some milliseconds. Damage that takes a time far is unlikely to leave it this near another. */
const NEAR = 1 << 24;
const NEVER = Number.POSITIVE_INFINITY;

/** The times that the host's PSBs in one queue state, and which of them are to be believed. */
export class PsbTimes {
  /** Two that follow each other. A sparse trace asks about many packets between the same two. */
  private adjacent: { readonly before: TimedPsb; readonly after: TimedPsb } | undefined;

  constructor(
    private readonly source: TraceSource,
    private readonly originHigh: number,
    private readonly finder: SyncPointFinder,
  ) {}

  /** The first in `[from, limit)`, whatever its time. */
  next(from: number, limit: number): TimedPsb | undefined {
    const { finder, source } = this;
    for (let psb = finder.next(source, from, limit); psb; psb = finder.next(source, psb.position + 1, limit)) {
      if (psb.tsc) return { position: psb.position, ticks: ticksOfTsc(psb.tsc.low, psb.tsc.high, this.originHigh) };
    }
    return undefined;
  }

  /**
   * The first in `[from, limit)` that the others do not contradict. The times of sound PSBs before and after that range
   * spare a look at its neighbours, if its own lies between them and near one.
   */
  nextSound(from: number, limit: number, earlier = -NEVER, later = NEVER): TimedPsb | undefined {
    for (let psb = this.next(from, limit); psb; psb = this.next(psb.position + 1, limit)) {
      const { ticks } = psb;
      const isNear = ticks >= earlier && ticks <= later && Math.min(ticks - earlier, later - ticks) <= NEAR;
      if (isNear || !this.contradicts(psb.position, ticks)) return psb;
    }
    return undefined;
  }

  /**
   * Whether two other PSBs agree that it cannot be so late, or so early, at `position`. A clock that is set back for
   * good is no such case.
   */
  contradicts(position: number, ticks: number): boolean {
    const { before, after } = this.around(position);
    const isLaterThan = (psb: TimedPsb | undefined): boolean => psb !== undefined && ticks > psb.ticks + Leap.Ticks;
    const isEarlierThan = (psb: TimedPsb | undefined): boolean => psb !== undefined && ticks < psb.ticks - Leap.Ticks;
    if (before && after) return before.ticks <= after.ticks && (isLaterThan(after) || isEarlierThan(before));
    if (after) return isLaterThan(after) && isLaterThan(this.after(after.position));
    return before !== undefined && isEarlierThan(before) && isEarlierThan(this.before(before.position));
  }

  private around(position: number): Partial<NonNullable<PsbTimes["adjacent"]>> {
    const { adjacent } = this;
    if (adjacent && adjacent.before.position < position && position < adjacent.after.position) return adjacent;
    const before = this.before(position);
    const after = this.after(position);
    const isPair = before && after && after.position - before.position <= REACH && !this.next(position, position + 1);
    if (isPair) this.adjacent = { before, after };
    return { before, after };
  }

  private after(position: number): TimedPsb | undefined {
    return this.next(position + 1, Math.min(position + 1 + REACH, this.source.size));
  }

  private before(position: number): TimedPsb | undefined {
    let last: TimedPsb | undefined;
    const first = Math.max(0, position - REACH);
    for (let end = position, reach = FIRST_REACH_BACK; end > first && !last; reach *= 2) {
      const start = Math.max(first, end - reach);
      for (let psb = this.next(start, end); psb; psb = this.next(psb.position + 1, end)) last = psb;
      end = start;
    }
    return last;
  }
}
