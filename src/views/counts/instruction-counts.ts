import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import type { CodeReader } from "../../machine/images/code-reader.js";

/** Straight code in one binary, and the branch that ended it. */
export interface StraightCode {
  /** The same as `from` if only the branch is known to have run. */
  readonly start: number;
  readonly from: number;
  readonly flags: number;
  readonly count: number;
  readonly time: number;
}

/** How often each instruction of a binary ran. It lists only those that did. */
export class InstructionCounts {
  /** Ascending. */
  readonly offsets: Uint32Array;
  readonly counts: Float64Array;
  /** Nanoseconds. The time of straight code is shared evenly among its instructions. */
  readonly times: Float64Array;

  constructor(pieces: readonly StraightCode[], code: CodeReader) {
    const sums: Sums = { offsets: [], counts: [], times: [] };
    for (const [start, group] of groupsByStart(pieces)) addGroup(sums, start, group, code);
    this.offsets = Uint32Array.from(sums.offsets);
    this.counts = Float64Array.from(sums.counts);
    this.times = Float64Array.from(sums.times);
  }

  at(offset: number): number {
    const index = this.indexFrom(offset);
    return this.offsets[index] === offset ? this.counts[index] : 0;
  }

  /** The index of the first instruction at or after an offset. */
  indexFrom(offset: number): number {
    return countUpTo(this.offsets, offset - 1);
  }
}

interface Sums {
  /** Ascending. */
  readonly offsets: number[];
  readonly counts: number[];
  readonly times: number[];
}

/** Code is walked in the order of its starts, so an instruction belongs at or near the end of the lists. */
function addTo({ offsets, counts, times }: Sums, offset: number, count: number, time: number): void {
  const last = offsets.length - 1;
  const index = last < 0 || offset > offsets[last] ? last + 1 : countUpTo(offsets, offset - 1);
  if (index > last) {
    offsets.push(offset);
    counts.push(0);
    times.push(0);
  } else if (offsets[index] !== offset) {
    offsets.splice(index, 0, offset);
    counts.splice(index, 0, 0);
    times.splice(index, 0, 0);
  }
  counts[index] += count;
  times[index] += time;
}

/** Ascending by start, and each group by its ends. */
function* groupsByStart(pieces: readonly StraightCode[]): Generator<[start: number, group: StraightCode[]]> {
  const sorted = pieces.toSorted((a, b) => a.start - b.start || a.from - b.from);
  for (let first = 0, end = 0; first < sorted.length; first = end) {
    const { start } = sorted[first];
    while (end < sorted.length && sorted[end].start === start) end++;
    yield [start, sorted.slice(first, end)];
  }
}

/** Walks the code from `start` once, for all the pieces that begin there. */
function addGroup(sums: Sums, start: number, group: readonly StraightCode[], code: CodeReader): void {
  const path = code.straightFrom(start, group[group.length - 1].from);
  const counts: number[] = new Array(path.length + 1).fill(0);
  const times: number[] = new Array(path.length + 1).fill(0);
  for (const { from, flags, count, time } of group) {
    // An interrupt comes before the instruction at its source.
    const ranBranch = (flags & BranchFlag.Async) === 0;
    const last = countUpTo(path, from) - 1;
    if (path[last] !== from) {
      // The code does not lead from the start to the branch, so they had a gap between them.
      if (ranBranch) addTo(sums, from, count, 0);
      continue;
    }
    const length = ranBranch ? last + 1 : last;
    counts[length] += count;
    times[length] += time / Math.max(length, 1);
  }
  // An instruction ran in every piece that is long enough to hold it.
  for (let length = path.length - 1; length > 0; length--) {
    counts[length] += counts[length + 1];
    times[length] += times[length + 1];
  }
  for (let length = 1; counts[length] > 0; length++) addTo(sums, path[length - 1], counts[length], times[length]);
}
