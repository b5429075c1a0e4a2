import { NO_STACK, type StackId, type StackTree } from "../../../../synth/calls/stack-tree.js";
import { escapeText } from "../../../base/escape.js";
import type { CallPass } from "../../view.js";
import { StackWalk } from "../stack-walk.js";
import { measureStacks, type Weight } from "../stack-weights.js";

/** The boxes of a flame graph, by the ids of their stacks. Those at depth 0 are the names of threads. */
export interface Flames {
  readonly total: number;
  readonly totals: Float64Array;
  readonly self: Float64Array;
  readonly names: readonly string[];
  /** An index into `names`. */
  nameOf(id: StackId): number;
  /** Through the frames that weigh anything, each before its callees, and these by name. */
  readonly walk: StackWalk;
}

export async function flamesOf(pass: CallPass, weight: Weight): Promise<Flames> {
  const { tree, threadNames } = await measureStacks(pass, [weight], ({ name }) => name);
  const { first: parents, second: keys, amounts: self } = tree;
  const names = [
    ...threadNames.map((comm) => escapeText(comm) || "[unknown]"),
    ...pass.source.functions.map(({ name }) => escapeText(name)),
  ];
  const nameOf = (id: StackId): number => keys[id] + (parents[id] === NO_STACK ? 0 : threadNames.length);
  const totals = self.slice(0, tree.count);
  let total = 0;
  for (let id = tree.count - 1; id >= 0; id--) {
    if (parents[id] === NO_STACK) total += totals[id];
    else totals[parents[id]] += totals[id];
  }
  return { total, totals, self, names, nameOf, walk: new StackWalk(tree, sortedByName(tree, names, nameOf)) };
}

/** There are far fewer names than nodes, so the names are sorted, and the nodes only counted into their places. */
function sortedByName({ count }: StackTree, names: readonly string[], nameOf: (id: StackId) => number): Int32Array {
  const places = new Int32Array(names.length);
  for (let id = 0; id < count; id++) places[nameOf(id)]++;
  let before = 0;
  for (const name of Array.from(names.keys()).sort((a, b) =>
    names[a] < names[b] ? -1 : Number(names[a] > names[b]),
  )) {
    [places[name], before] = [before, before + places[name]];
  }
  const order = new Int32Array(count);
  for (let id = 0; id < count; id++) order[places[nameOf(id)]++] = id;
  return order;
}
