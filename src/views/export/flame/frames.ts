import { NO_STACK, type StackId } from "../../../../synth/calls/stack-tree.js";
import { compareText } from "../../../base/compare-text.js";
import { escapeText } from "../../../base/escape.js";
import type { CallPass } from "../../view.js";
import { StackWalk, sortedByKey } from "../stack-walk.js";
import { measureStacks, type Weight } from "../stack-weights.js";

/** Stacks with their weights, by their ids. Every parent has a smaller id than its children. */
export interface WeightedStacks {
  /** `NO_STACK` for a root. */
  readonly parents: ArrayLike<StackId>;
  /** Outside its callees. It has one value for each stack. */
  readonly self: Float64Array;
  readonly names: readonly string[];
  /** An index into `names`. */
  nameOf(id: StackId): number;
}

/** The boxes of a flame graph. */
export interface Flames extends WeightedStacks {
  readonly total: number;
  readonly totals: Float64Array;
  /** Each frame comes before its callees, and these by name. */
  readonly walk: StackWalk;
}

/** The roots are the names of threads. */
export async function flamesOf(pass: CallPass, weight: Weight): Promise<Flames> {
  const { tree, threadNames } = await measureStacks(pass, [weight], ({ name }) => name);
  const { first: parents, second: keys } = tree;
  const names = [
    ...threadNames.map((comm) => escapeText(comm) || "[unknown]"),
    ...pass.source.functions.map(({ name }) => escapeText(name)),
  ];
  const nameOf = (id: StackId): number => keys[id] + (parents[id] === NO_STACK ? 0 : threadNames.length);
  return layOut({ parents, self: tree.amounts.subarray(0, tree.count), names, nameOf });
}

export function layOut(stacks: WeightedStacks): Flames {
  const { parents, self } = stacks;
  const totals = self.slice();
  let total = 0;
  for (let id = self.length - 1; id >= 0; id--) {
    if (parents[id] === NO_STACK) total += totals[id];
    else totals[parents[id]] += totals[id];
  }
  return { ...stacks, total, totals, walk: new StackWalk(parents, sortedByName(stacks)) };
}

function sortedByName({ self, names, nameOf }: WeightedStacks): Int32Array {
  const sorted = Array.from(names.keys()).sort((a, b) => compareText(names[a], names[b]));
  return sortedByKey(self.length, nameOf, sorted);
}
