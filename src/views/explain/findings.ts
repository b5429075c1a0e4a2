// Sets the path of a slow call against the typical one, and finds where they part.

import { Cost, type PathNode, type Step } from "./path.js";
import type { Place } from "./places.js";

/** A step, with the calls that lead to it. */
export interface Trail {
  readonly node: PathNode;
  readonly place: Place;
  readonly caller: Trail | undefined;
}

/** Something that a call did more of than the typical one. */
export interface Finding {
  /** `detour`: steps and calls that are new, or a few more. `step`: more cost in a step that is taken as usual. */
  readonly kind: "detour" | "loop" | "step";
  /** Where the path parts from the typical one. */
  trail: Trail;
  readonly extra: Cost;
  /** The calls among the extra cost, each with its part of it. */
  readonly callees: { readonly trail: Trail; readonly node: PathNode; readonly extra: Cost }[];
  /** The steps among it. */
  readonly steps: Step[];
  /** For a loop: how often it went round. */
  readonly turns?: number;
}

/** A step that is taken so many more times than usual is repeated by a loop. */
const MIN_EXTRA_TURNS = 4;
/** Of the branches that close a loop, a rarer one than this share of the commonest does not stand for it. */
const MIN_SHARE_OF_TURNS = 0.1;
const NOTHING = new Cost();

/** The addresses that some overlapping backward branches span. */
interface Loop {
  from: number;
  to: number;
  readonly branches: Step[];
}

/**
 * What is expected of a step or a call is its average over the typical calls that come to its function in the same
 * way. So a function is not blamed for being called more often, nor for being on a path that only few calls take.
 */
export function* findingsIn(node: PathNode, typical: PathNode, caller?: Trail): Generator<Finding> {
  const ratio = node.calls / typical.calls;
  const usual = (step: Step): Step | undefined => typical.steps.get(step.place);
  const isRepeated = (step: Step): boolean =>
    step.count - (usual(step)?.count ?? 0) * ratio >= MIN_EXTRA_TURNS * Math.sqrt(node.calls);
  const start = (kind: Finding["kind"], { place }: Step): Finding => {
    return { kind, trail: { node, place, caller }, extra: new Cost(), callees: [], steps: [] };
  };
  const steps = [...node.steps.values()];
  const loops = loopsAmong(steps.filter(isRepeated)).map((loop) => {
    const branch = closingBranchOf(loop);
    return { ...loop, finding: { ...start("loop", branch), turns: branch.count } };
  });
  const findings: Finding[] = loops.map(({ finding }) => finding);
  let detour: Finding | undefined;
  for (const step of steps) {
    const loop = isRepeated(step) ? nearestLoop(loops, step.place.offset)?.finding : undefined;
    const isNew = usual(step) === undefined;
    if (!isNew) detour = undefined;
    else if (!loop && !detour) findings[findings.length] = detour = start("detour", step);
    const own = loop ?? detour ?? findings[findings.push(start("step", step)) - 1];
    own.extra.add(step).add(usual(step) ?? NOTHING, -ratio);
    own.steps.push(step);
    const trail = { node, place: step.place, caller };
    for (const callee of step.callees) {
      const twin = callee.typical;
      if (twin) yield* findingsIn(callee, twin, trail);
      const extra = twin ? new Cost().add(twin.total, callee.calls / twin.calls - ratio) : callee.total;
      if (extra.instructions <= 0) continue;
      const isInLoop = loop && (twin || callee.calls >= MIN_EXTRA_TURNS);
      const finding = (isInLoop ? loop : detour) ?? findings[findings.push(start("detour", step)) - 1];
      // The first call tells better than the first branch where a detour is.
      if (finding.kind === "detour" && finding.callees.length === 0) finding.trail = trail;
      finding.extra.add(extra);
      finding.callees.push({ trail, node: callee, extra });
    }
  }
  yield* findings;
}

function loopsAmong(steps: readonly Step[]): Loop[] {
  const spans = steps.flatMap((step) =>
    step.loopStart === undefined ? [] : { from: step.loopStart, to: step.place.offset, branches: [step] },
  );
  const loops: Loop[] = [];
  for (const span of spans.sort((a, b) => a.from - b.from || b.to - a.to)) {
    const last = loops.at(-1);
    if (!last || span.from > last.to) loops.push(span);
    else {
      last.to = Math.max(last.to, span.to);
      last.branches.push(...span.branches);
    }
  }
  return loops;
}

/** The outermost that is common. Which is the very commonest may differ from call to call. */
function closingBranchOf({ branches }: Loop): Step {
  const most = branches.reduce((count, branch) => Math.max(count, branch.count), 0);
  return branches.find(({ count }) => count >= MIN_SHARE_OF_TURNS * most) ?? branches[0];
}

/** A compiler may put parts of a loop outside the addresses that its branches span. */
function nearestLoop<T extends Loop>(loops: readonly T[], offset: number): T | undefined {
  const distance = ({ from, to }: Loop): number => Math.max(from - offset, offset - to, 0);
  return loops.reduce<T | undefined>(
    (best, loop) => (best && distance(best) <= distance(loop) ? best : loop),
    undefined,
  );
}
