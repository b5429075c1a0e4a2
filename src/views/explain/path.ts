// The path of a call: a tree of the calls inside it, each with the branches that it took.

import type { Place } from "./places.js";

/** What some code cost. */
export class Cost {
  instructions = 0;
  traced = 0;
  /** In system calls that are not traced, or switched out in those that are. */
  system = 0;
  systemCalls = 0;

  add({ instructions, traced, system, systemCalls }: Cost, times = 1): this {
    this.instructions += instructions * times;
    this.traced += traced * times;
    this.system += system * times;
    this.systemCalls += systemCalls * times;
    return this;
  }
}

/** A taken branch, with the straight run of instructions that ends in it. Calls that have no node count as its own. */
export class Step extends Cost {
  count = 0;
  /** The offset that it jumps back to within its function, if it does. */
  loopStart: number | undefined = undefined;
  readonly callees: PathNode[] = [];
  /** The functions that made its system calls. */
  wrappers: Set<string> | undefined = undefined;

  constructor(readonly place: Place) {
    super();
  }

  calleeNamed(name: string): PathNode | undefined {
    return this.callees.find((callee) => callee.name === name);
  }
}

/** All calls of one function that come from one step. A tail call counts as a call. */
export class PathNode {
  calls = 0;
  /** In the order in which they were first taken. */
  readonly steps = new Map<Place, Step>();
  private sum: Cost | undefined;

  constructor(
    readonly name: string,
    /** How many more levels of calls get nodes. */
    readonly room: number,
    /** The same calls in the typical path. */
    readonly typical: PathNode | undefined,
  ) {}

  stepAt(place: Place): Step {
    let step = this.steps.get(place);
    if (step === undefined) {
      step = new Step(place);
      this.steps.set(place, step);
    }
    return step;
  }

  /** With the callees. Ask once the path is complete. */
  get total(): Cost {
    if (!this.sum) {
      this.sum = new Cost();
      for (const step of this.steps.values()) {
        this.sum.add(step);
        for (const callee of step.callees) this.sum.add(callee.total);
      }
    }
    return this.sum;
  }
}

/** Stands for the typical path of a function whose calls are all slow. */
export const NO_PATH = Object.assign(new PathNode("", 0, undefined), { calls: 1 });

/** Time in a call that is no part of its path. */
export type Absence = "lazy-binding" | "interrupt" | "switched-out" | "other-stack" | "untraced";

export const ABSENCE_TEXTS: Readonly<Record<Absence, string>> = {
  "lazy-binding": "lazy binding of a symbol",
  interrupt: "interrupt or fault",
  "switched-out": "switched out",
  "other-stack": "on another stack",
  untraced: "gap, or outside the address filter",
};
