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
export function findingsIn(node: PathNode, typical: PathNode, caller?: Trail): Finding[] {
  return new Comparison(node, typical, caller).run();
}

/** Of one node with the same node in the typical path. */
class Comparison {
  private readonly findings: Finding[] = [];
  private readonly inCallees: Finding[][] = [];
  /** Scales the sums of the typical node to the calls of this one. */
  private readonly ratio: number;

  constructor(
    private readonly node: PathNode,
    private readonly typical: PathNode,
    private readonly caller: Trail | undefined,
  ) {
    this.ratio = node.calls / typical.calls;
  }

  run(): Finding[] {
    const steps = [...this.node.steps.values()];
    const loops = loopsAmong(steps.filter((step) => this.isRepeated(step))).map((loop) => {
      const branch = closingBranchOf(loop);
      return { ...loop, finding: this.add("loop", branch, branch.count) };
    });
    let detour: Finding | undefined;
    for (const step of steps) {
      const usual = this.typical.steps.get(step.place);
      const loop = this.isRepeated(step) ? nearestLoop(loops, step.place.offset)?.finding : undefined;
      if (usual) detour = undefined;
      else if (!loop) detour ??= this.add("detour", step);
      const own = loop ?? detour ?? this.add("step", step);
      own.extra.add(step).add(usual ?? NOTHING, -this.ratio);
      own.steps.push(step);
      for (const callee of step.callees) this.addCallee(step, callee, loop, detour);
    }
    return [...this.inCallees, this.findings].flat();
  }

  private addCallee(step: Step, callee: PathNode, loop: Finding | undefined, detour: Finding | undefined): void {
    const trail = this.trailTo(step);
    const usual = callee.typical;
    if (usual) this.inCallees.push(findingsIn(callee, usual, trail));
    const extra = usual ? new Cost().add(usual.total, callee.calls / usual.calls - this.ratio) : callee.total;
    if (extra.instructions <= 0) return;
    const isInLoop = loop && (usual || callee.calls >= MIN_EXTRA_TURNS);
    const finding = (isInLoop ? loop : detour) ?? this.add("detour", step);
    // The first call tells better than the first branch where a detour is.
    if (finding.kind === "detour" && finding.callees.length === 0) finding.trail = trail;
    finding.extra.add(extra);
    finding.callees.push({ trail, node: callee, extra });
  }

  /** In many calls of the node, chance alone gives a step some more turns. */
  private isRepeated({ count, place }: Step): boolean {
    const expected = (this.typical.steps.get(place)?.count ?? 0) * this.ratio;
    return count - expected >= MIN_EXTRA_TURNS * Math.sqrt(this.node.calls);
  }

  private add(kind: Finding["kind"], step: Step, turns?: number): Finding {
    const finding = { kind, trail: this.trailTo(step), extra: new Cost(), callees: [], steps: [], turns };
    this.findings.push(finding);
    return finding;
  }

  private trailTo({ place }: Step): Trail {
    return { node: this.node, place, caller: this.caller };
  }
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
