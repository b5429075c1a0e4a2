// Why one call was slow: its findings weighed, and named by their source lines.

import { cached } from "../../../decoder/memory/cached.js";
import { type Finding, findingsIn, type Trail } from "./findings.js";
import type { Norm } from "./outliers.js";
import { type Absence, Cost, NO_PATH, type PathNode, type Step } from "./path.js";
import type { Place, PlaceFrame } from "./places.js";
import type { Visit } from "./visit.js";

/** `work` is further calls or instructions that no loop repeats. `stall` is more time for the same instructions. */
export type ReasonKind = "loop" | "work" | "stall" | Absence;

export interface Reason {
  readonly kind: ReasonKind;
  readonly time: number;
  readonly instructions: number;
  /** Whether most of it is system calls. */
  readonly isInSystem: boolean;
  /** Undefined if it has no one place. */
  readonly location?: Location;
}

export interface Location {
  /** The frames to where the path parts from the typical one, outermost first. */
  readonly parting: readonly PlaceFrame[];
  /** The same to the costliest call that follows, if there is any. */
  readonly stack: readonly PlaceFrame[];
  /** The frames inside that call, as far as most of its cost goes one way. */
  readonly beneath: readonly PlaceFrame[];
  /** Each function that was called there, with its time. */
  readonly called: readonly (readonly [name: string, time: number])[];
  readonly systemCalls: readonly string[];
  readonly turns: number | undefined;
}

/** A weight of 1 is as much as makes a call slow. Where nothing has the first, the heaviest needs only the second. */
const MIN_WEIGHT = 0.75;
const MIN_WEIGHT_ALONE = 0.3;
/** Beside the heaviest finding of a call, no more than so many others count, and none below this share of it. */
const MAX_FINDINGS = 4;
const MIN_SHARE = 0.02;

/** Ask during the pass that made the visit. */
export function reasonsFor({ root, absences }: Visit, norm: Norm): Reason[] {
  const { typical = NO_PATH } = root;
  const scale = new Scale(norm);
  const waits = [...absences]
    .filter(([, cost]) => scale.weightOf(cost) >= MIN_WEIGHT)
    .map(([kind, cost]) => ({ kind, time: scale.timeOf(cost), instructions: cost.instructions, isInSystem: false }));
  const weighed = joinedByPlace(findingsIn(root, typical))
    .map((finding) => ({ finding, weight: scale.weightOf(finding.extra) }))
    .sort((a, b) => b.weight - a.weight);
  const heaviest = weighed[0]?.weight ?? 0;
  const least = heaviest < MIN_WEIGHT && waits.length === 0 ? Math.max(heaviest, MIN_WEIGHT_ALONE) : MIN_WEIGHT;
  const located = weighed
    .filter(({ weight }) => weight >= Math.max(least, MIN_SHARE * heaviest))
    .slice(0, MAX_FINDINGS)
    .map(({ finding }) => scale.reasonOf(finding.extra, finding.kind === "loop", locationOf(finding, scale)));
  const excess = new Cost().add(root.total).add(typical.total, -1 / typical.calls);
  // The clock may tell the time of some work only at a later branch, which has not stalled for that.
  const work = located.filter(({ kind }) => kind !== "stall");
  const rest = work.reduce((time, reason) => time - reason.time, scale.timeOf(excess));
  const reasons = rest >= least * norm.timeMargin ? located : work;
  if (reasons.length > 0) return [...reasons, ...waits];
  return waits.length > 0 && scale.weightOf(excess) < 1 ? waits : [scale.reasonOf(excess, false), ...waits];
}

class Scale {
  constructor(private readonly norm: Norm) {}

  /** Where the clock is too coarse to tell, the instructions stand for their time. */
  timeOf({ instructions, traced, system }: Cost): number {
    const { blur, pace } = this.norm;
    return system + (traced > blur ? traced : instructions * pace);
  }

  weightOf(cost: Cost): number {
    const { instructionMargin, timeMargin, systemCallMargin } = this.norm;
    const { instructions, systemCalls } = cost;
    return Math.max(instructions / instructionMargin, this.timeOf(cost) / timeMargin, systemCalls / systemCallMargin);
  }

  reasonOf(extra: Cost, isLoop: boolean, location?: Location): Reason {
    const { instructions, system, systemCalls } = extra;
    const time = Math.max(0, this.timeOf(extra));
    const isInSystem = 2 * system > time || 2 * systemCalls > this.weightOf(extra) * this.norm.systemCallMargin;
    const isWork = instructions >= MIN_WEIGHT_ALONE * this.norm.instructionMargin || isInSystem;
    return { kind: !isWork ? "stall" : isLoop ? "loop" : "work", time, instructions, isInSystem, location };
  }
}

/** A recursion, or a function with several callers, has its cost at one place in many small findings. */
function joinedByPlace(findings: Iterable<Finding>): Finding[] {
  const byPlace = new Map<Place, Finding[]>();
  for (const finding of findings) {
    const known = cached(byPlace, finding.trail.place, () => []);
    const same = known.find(({ kind }) => kind === finding.kind);
    if (!same) known.push(finding);
    else {
      if (finding.extra.instructions > same.extra.instructions) same.trail = finding.trail;
      same.extra.add(finding.extra);
      for (const callee of finding.callees) same.callees.push(callee);
      for (const step of finding.steps) same.steps.push(step);
    }
  }
  return [...byPlace.values()].flat();
}

function locationOf({ kind, trail, callees, steps, turns }: Finding, scale: Scale): Location {
  const timed = callees.map((callee) => ({ ...callee, time: scale.timeOf(callee.extra) }));
  const [costliest] = timed.toSorted((a, b) => b.time - a.time);
  const parting = framesOf(trail);
  const systemCalls = new Set<string>();
  addWrappers(steps, systemCalls, false);
  for (const { node } of callees) addWrappers(node.steps.values(), systemCalls, true);
  return {
    parting,
    stack: costliest && kind !== "loop" ? framesOf(costliest.trail) : parting,
    beneath: costliest ? framesBeneath(costliest.node, scale) : [],
    called: timed.map(({ node, time }) => [node.name, time]),
    systemCalls: [...systemCalls],
    turns,
  };
}

function framesOf({ node, place, caller }: Trail): PlaceFrame[] {
  const outer = caller ? framesOf(caller) : [];
  // Code without lines that is called from a line is most likely a static library.
  const isFromLine = outer.some(({ srcline, isLibrary }) => srcline && !isLibrary);
  return [
    ...outer,
    ...place.frames(node.name).map((it) => (isFromLine && !it.srcline ? { ...it, isLibrary: true } : it)),
  ];
}

function framesBeneath(node: PathNode, scale: Scale): PlaceFrame[] {
  const half = scale.timeOf(node.total) / 2;
  for (const step of node.steps.values()) {
    const callee = step.callees.find(({ total }) => scale.timeOf(total) > half);
    if (callee) return [...step.place.frames(node.name), ...framesBeneath(callee, scale)];
    if (scale.timeOf(step) > half) return [...step.place.frames(node.name)];
  }
  return [];
}

function addWrappers(steps: Iterable<Step>, names: Set<string>, withCallees: boolean): void {
  for (const { wrappers = [], callees } of steps) {
    for (const name of wrappers) names.add(name);
    if (withCallees) for (const callee of callees) addWrappers(callee.steps.values(), names, true);
  }
}
