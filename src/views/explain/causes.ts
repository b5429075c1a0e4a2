// Groups the reasons of all slow calls.

import { cached } from "../../../decoder/memory/cached.js";
import { medianOf } from "./outliers.js";
import type { Absence } from "./path.js";
import type { CauseFrame, PlaceFrame } from "./places.js";
import type { Location, Reason, ReasonKind } from "./reasons.js";

/**
 * `loop`, `call`, `system-call` and `instructions` are more work, and `stall` is more time for the same. `interrupt`
 * includes faults. `switched-out` has a place where a traced kernel blocks. `untraced` is a gap, or code outside an
 * address filter. `other` is all that is left.
 */
export type CauseKind = "loop" | "call" | "system-call" | "instructions" | "stall" | Absence | "other";

/** Something that made some calls slow. One call may have several causes. */
export interface Cause {
  readonly kind: CauseKind;
  /** Their ordinals, ascending. */
  readonly calls: readonly number[];
  /** What it adds to one of those calls: the medians. The time is in the view's unit. */
  readonly extraTime: number;
  readonly extraInstructions: number;
  /** For a loop, how often it went round: the median. */
  readonly turns: number | undefined;
  /** The functions that were called at the place, costliest first. */
  readonly called: readonly string[];
  /** The functions that made system calls there, in half of the calls or more. */
  readonly systemCalls: readonly string[];
  /** The frames from the measured function to the place, inlined ones included. Empty if it has no one place. */
  readonly stack: readonly CauseFrame[];
  /** The innermost of those that is not of a library. */
  readonly where: CauseFrame | undefined;
  /** The frames inside the costliest call, as far as most of its time goes one way. */
  readonly beneath: readonly CauseFrame[];
}

const MAX_CAUSES = 12;
const MAX_CALLED = 3;
const MIN_SHARE_OF_CALLED = 0.15;
/** Causes without a place follow those in the code, which a user can do most about. */
const LAST: readonly CauseKind[] = [
  "lazy-binding",
  "stall",
  "other-stack",
  "switched-out",
  "interrupt",
  "untraced",
  "other",
];

interface Extra {
  time: number;
  instructions: number;
  turns: number;
}

/** The reasons of one cause. */
class Group {
  /** By the ordinal of the call. */
  readonly extras = new Map<number, Extra>();
  /** The time of each function that was called, and how many reasons name each system call. */
  readonly called = new Map<string, number>();
  readonly systemCalls = new Map<string, number>();
  /** One location for each stack, and how many reasons have it. */
  private readonly locations = new Map<string, Location>();
  private readonly counts = new Map<string, number>();
  time = 0;
  /** In how many more of its reasons system calls took most of the time than did not. */
  systemVotes = 0;

  constructor(readonly kind: ReasonKind | "other") {}

  /** That of most calls. */
  get location(): Location | undefined {
    return this.locations.get(greatestFirst(this.counts)[0]);
  }

  add(ordinal: number, { time, instructions, isInSystem, location }: Reason): void {
    this.addExtra(ordinal, { time, instructions, turns: location?.turns ?? 0 });
    this.systemVotes += isInSystem ? 1 : -1;
    if (!location) return;
    const key = keyOf(location.stack);
    if (!this.locations.has(key)) this.locations.set(key, location);
    addTo(this.counts, [[key, 1]]);
    addTo(this.called, location.called);
    addTo(
      this.systemCalls,
      location.systemCalls.map((name) => [name, 1]),
    );
  }

  addCallsOf(other: Group): void {
    for (const [ordinal, extra] of other.extras) this.addExtra(ordinal, extra);
  }

  addAllOf(other: Group): void {
    this.addCallsOf(other);
    this.systemVotes += other.systemVotes;
    for (const [key, location] of other.locations) if (!this.locations.has(key)) this.locations.set(key, location);
    addTo(this.counts, other.counts);
    addTo(this.called, other.called);
    addTo(this.systemCalls, other.systemCalls);
  }

  addExtra(ordinal: number, { time, instructions, turns }: Extra): void {
    const extra = cached(this.extras, ordinal, () => ({ time: 0, instructions: 0, turns: 0 }));
    extra.time += time;
    extra.instructions += instructions;
    extra.turns = Math.max(extra.turns, turns);
    this.time += time;
  }
}

function addTo(sums: Map<string, number>, amounts: Iterable<readonly [string, number]>): void {
  for (const [key, amount] of amounts) sums.set(key, (sums.get(key) ?? 0) + amount);
}

function greatestFirst(sums: ReadonlyMap<string, number>, least = 0): string[] {
  return [...sums].sort((a, b) => b[1] - a[1]).flatMap(([key, sum]) => (sum >= least ? key : []));
}

/** Reasons of one kind that part from the typical path at the same place are one cause. */
export class Causes {
  private readonly groups = new Map<string, Group>();
  private readonly other = new Group("other");

  /** Returns how many calls have such a reason so far. */
  add(ordinal: number, reason: Reason): number {
    const group = groupIn(this.groups, reason.kind, reason.location?.parting);
    group.add(ordinal, reason);
    return group.extras.size;
  }

  /** For a slow call that could not be followed. */
  addOther(ordinal: number, time: number, instructions: number): void {
    this.other.addExtra(ordinal, { time, instructions, turns: 0 });
  }

  /** Ask once. */
  list(): Cause[] {
    const { other } = this;
    const joined = new Map<string, Group>();
    for (const group of this.groups.values()) {
      // The place of a single stall is chance. Paths that part at two places may lead to the same call.
      const location = group.kind === "stall" && group.extras.size === 1 ? undefined : group.location;
      if (location) groupIn(joined, group.kind, location.stack).addAllOf(group);
      else groupIn(joined, group.kind).addCallsOf(group);
    }
    const groups = withoutParts([...joined.values()].sort((a, b) => b.time - a.time));
    if (groups.length + Math.sign(other.extras.size) > MAX_CAUSES) {
      for (const group of groups.splice(MAX_CAUSES - 1)) other.addCallsOf(group);
    }
    const causes = [...groups, other].filter(({ extras }) => extras.size > 0).map(causeOf);
    return causes.sort((a, b) => rankOf(a) - rankOf(b));
  }
}

/** What a line of the user's causes in several places of a library, and only in the same calls, is one cause. */
function withoutParts(groups: readonly Group[]): Group[] {
  const wholes = new Map<string, Group[]>();
  return groups.filter((group) => {
    const where = group.location?.stack.findLast(isOwn);
    if (!where) return true;
    const others = cached(wholes, keyOf([where]), () => []);
    const whole = others.find(({ extras }) => [...group.extras.keys()].every((ordinal) => extras.has(ordinal)));
    if (whole) whole.addCallsOf(group);
    else others.push(group);
    return !whole;
  });
}

function rankOf({ kind, stack }: Cause): number {
  return stack.length > 0 ? -1 : LAST.indexOf(kind);
}

function isOwn({ isLibrary }: PlaceFrame): boolean {
  return !isLibrary;
}

function groupIn(groups: Map<string, Group>, kind: Group["kind"], frames: readonly PlaceFrame[] = []): Group {
  return cached(groups, `${kind} ${keyOf(frames)}`, () => new Group(kind));
}

/** A line of the user's is one place, whoever calls it. A place in a library is one for each line that leads there. */
function keyOf(frames: readonly PlaceFrame[]): string {
  const own = frames.slice(frames.findLastIndex(isOwn));
  return [...new Set(own.map(({ sym, srcline, offset, dso }) => `${dso} ${sym} ${srcline ?? offset}`))].join("\n");
}

function causeOf(group: Group): Cause {
  const { stack = [], beneath = [] } = group.location ?? {};
  const extras = [...group.extras.values()];
  const median = (key: keyof Extra): number =>
    Math.max(0, Math.round(medianOf(Float64Array.from(extras, (extra) => extra[key]))));
  const called = greatestFirst(group.called, MIN_SHARE_OF_CALLED * group.time).slice(0, MAX_CALLED);
  const where = stack.findLast(isOwn) ?? stack.at(-1);
  const systemCalls = [...group.systemCalls].flatMap(([name, count]) => (2 * count >= extras.length ? name : []));
  const waiting = group.systemCalls.size > 0 ? "system-call" : "switched-out";
  const work = group.systemVotes > 0 ? waiting : called.length > 0 ? "call" : "instructions";
  return {
    kind: group.kind === "work" ? work : group.kind,
    calls: [...group.extras.keys()].sort((a, b) => a - b),
    extraTime: median("time"),
    extraInstructions: median("instructions"),
    turns: group.kind === "loop" ? median("turns") : undefined,
    called,
    systemCalls,
    stack: stack.map(publicFrame),
    where: where && publicFrame(where),
    beneath: called.length > 0 ? beneath.map(publicFrame) : [],
  };
}

function publicFrame({ sym, srcline, offset, dso }: PlaceFrame): CauseFrame {
  return { sym, srcline, offset, dso };
}
