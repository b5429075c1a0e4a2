import { ticksOfTsc } from "../../../decoder/packets/clock.js";
import { Leap } from "../../../decoder/packets/leap.js";
import type { SyncPoint } from "../../../decoder/packets/psb.js";
import type { QueuePsbs } from "./queue-psbs.js";

export interface TimedPsb {
  readonly position: number;
  readonly ticks: number;
}

interface Neighbours {
  readonly before: TimedPsb | undefined;
  readonly after: TimedPsb | undefined;
}

/** How far away a PSB may be to say something about a time. */
const REACH = 1 << 20;
/** In ticks: some milliseconds. Damage that takes a time far is unlikely to leave it this near another. */
const NEAR = 1 << 24;
const NEVER = Number.POSITIVE_INFINITY;
const MAX_REMEMBERED = 1024;

/** The times that the host's PSBs in one queue state, and which of them are to be believed. */
export class PsbTimes {
  private readonly neighboursOfPsbs = new Map<number, Neighbours>();
  /** Two that follow each other. A sparse trace asks about many packets between the same two. */
  private adjacent: { readonly before: TimedPsb; readonly after: TimedPsb } | undefined;

  constructor(
    private readonly psbs: QueuePsbs,
    private readonly originHigh: number,
  ) {}

  /** The first in `[from, limit)`, whatever its time. */
  next(from: number, limit: number): TimedPsb | undefined {
    for (let psb = this.psbs.next(from, limit); psb; psb = this.psbs.next(psb.position + 1, limit)) {
      const timed = this.timed(psb);
      if (timed) return timed;
    }
    return undefined;
  }

  /**
   * The first in `[from, limit)` that the others do not contradict. The times of PSBs before and after that range
   * spare a look at its neighbours, if its own lies between them and near one. It is then only likely to be sound.
   */
  nextSound(from: number, limit: number, earlier = -NEVER, later = NEVER): TimedPsb | undefined {
    for (let psb = this.next(from, limit); psb; psb = this.next(psb.position + 1, limit)) {
      const { position, ticks } = psb;
      const isNear = ticks >= earlier && ticks <= later && Math.min(ticks - earlier, later - ticks) <= NEAR;
      if (isNear || !this.contradicts(position, ticks)) return psb;
    }
    return undefined;
  }

  /** The PSB itself if the others do not contradict it, and else the last such one before it. */
  lastSound(from: TimedPsb | undefined): TimedPsb | undefined {
    let psb = from;
    while (psb && this.contradicts(psb.position, psb.ticks)) psb = this.before(psb.position, NEVER);
    return psb;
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

  private around(position: number): Neighbours {
    const { adjacent, neighboursOfPsbs } = this;
    if (adjacent && adjacent.before.position < position && position < adjacent.after.position) return adjacent;
    const known = neighboursOfPsbs.get(position);
    if (known) return known;
    const before = this.before(position);
    const next = this.next(position, position + 1 + REACH);
    const after = next?.position === position ? this.after(position) : next;
    if (after !== next) {
      if (neighboursOfPsbs.size === MAX_REMEMBERED) neighboursOfPsbs.clear();
      neighboursOfPsbs.set(position, { before, after });
    } else if (before && after && after.position - before.position <= REACH) this.adjacent = { before, after };
    return { before, after };
  }

  private after(position: number): TimedPsb | undefined {
    return this.next(position + 1, position + 1 + REACH);
  }

  private before(position: number, reach = REACH): TimedPsb | undefined {
    for (const psb of this.psbs.backFrom(position, Math.max(0, position - reach))) {
      const timed = this.timed(psb);
      if (timed) return timed;
    }
    return undefined;
  }

  private timed({ position, tsc }: SyncPoint): TimedPsb | undefined {
    return tsc && { position, ticks: ticksOfTsc(tsc.low, tsc.high, this.originHigh) };
  }
}
