// Finds calls again in a second pass, which decodes only around them and so cannot count their ordinals.

import { type MeasuredCalls, Seen } from "../calls/measured-calls.js";

/** Calls that are nearer than this are decoded in one piece, and there are no more pieces than this. */
const MIN_GAP = 20_000;
const MAX_RANGES = 1000;
/** The stack engine needs some branches before a call, to know its caller. */
const LEAD = 1000;

/** Tells apart the entries of one thread between two ticks of the clock. */
class Ranks {
  private readonly latest = new Map<number, { time: number; rank: number }>();

  next(tid: number, time: number): number {
    const latest = this.latest.get(tid);
    if (latest?.time === time) return ++latest.rank;
    if (latest) Object.assign(latest, { time, rank: 0 });
    else this.latest.set(tid, { time, rank: 0 });
    return 0;
  }
}

export class WantedEntries {
  private readonly ordinals = new Map<string, number>();
  private readonly times = new Set<number>();
  private readonly ranks = new Ranks();

  /** `wanted` ascends. */
  constructor(
    private readonly calls: MeasuredCalls,
    private readonly wanted: Int32Array,
  ) {
    const { tid, start, seen } = calls;
    const ranks = new Ranks();
    for (let ordinal = 0, next = 0; next < wanted.length; ordinal++) {
      if (seen[ordinal] <= Seen.Inferred) continue;
      const rank = ranks.next(tid[ordinal], start[ordinal]);
      if (ordinal !== wanted[next]) continue;
      this.ordinals.set(`${tid[ordinal]} ${start[ordinal]} ${rank}`, ordinal);
      this.times.add(start[ordinal]);
      next++;
    }
  }

  /** Call for each entry of a measured function. Gives its ordinal, if it is wanted. */
  enter(tid: number, time: number): number | undefined {
    return this.times.has(time) ? this.ordinals.get(`${tid} ${time} ${this.ranks.next(tid, time)}`) : undefined;
  }

  endOf(ordinal: number): number {
    return this.calls.start[ordinal] + this.calls.duration[ordinal];
  }

  /** Ranges of time that hold the calls, ascending. Both ends are inside. */
  ranges(): [start: number, end: number][] {
    const spans = Array.from(this.wanted, (ordinal): [number, number] => [
      this.calls.start[ordinal] - LEAD,
      this.endOf(ordinal),
    ]);
    const apart = joined(
      spans.sort((a, b) => a[0] - b[0]),
      MIN_GAP,
    );
    const gaps = new Float64Array(Math.max(0, apart.length - 1)).map((_, at) => apart[at + 1][0] - apart[at][1]).sort();
    return joined(apart, gaps.at(-MAX_RANGES) ?? 0);
  }
}

function joined(spans: readonly [number, number][], maxGap: number): [number, number][] {
  const ranges: [number, number][] = [];
  for (const [start, end] of spans) {
    const last = ranges.at(-1);
    if (last && start - last[1] <= maxGap) last[1] = Math.max(last[1], end);
    else ranges.push([start, end]);
  }
  return ranges;
}
