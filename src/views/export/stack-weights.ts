// What flame graphs and pprof show: the calls summed by their stacks.

import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CalledFunction, CallSource } from "../../../synth/calls/call-events.js";
import { IdCache } from "../../../synth/calls/function-catalog.js";
import type { OpenCall } from "../../../synth/calls/open-call.js";
import type { SavedPairs } from "../../../synth/calls/pair-index.js";
import { NO_STACK, type StackId, StackTree, WindowStacks } from "../../../synth/calls/stack-tree.js";
import type { CallReducer } from "../call-reducer.js";
import type { CallPass } from "../view.js";

/** `time` is traced time. `untraced` is the rest, such as the time off the processor. */
export const WEIGHTS = ["time", "instructions", "untraced", "calls"] as const;
export type Weight = (typeof WEIGHTS)[number];

/** What a call weighs outside its callees. */
const WEIGHERS: Readonly<Record<Weight, (call: OpenCall) => number>> = {
  time: (call) => call.self,
  instructions: (call) => call.selfInstructions,
  untraced: (call) => call.untraced,
  calls: (call) => (call.callFlags & CallFlag.Continued ? 0 : 1),
};

export function hasWeight({ hasTime, hasInstructions }: CallSource, weight: Weight): boolean {
  return weight === "calls" || (weight === "instructions" ? hasInstructions : hasTime);
}

export interface StackWeights {
  /**
   * Each node has its weights outside its callees, in the order in which they were asked for. Every parent has a smaller
   * id than its children. The key of a root is an index into `threadNames`.
   */
  readonly tree: StackTree;
  readonly threadNames: readonly string[];
}

interface WindowWeights {
  readonly nodes: SavedPairs;
  readonly inferred: WindowStacks["inferred"];
  /** The ids of the stacks that are over, with the name of the last thread on each. */
  readonly retired: ReadonlyMap<number, string>;
}

export const stackWeightsReducer: CallReducer<readonly Weight[], WindowWeights> = {
  name: "stack-weights",
  create(weights, { threads, send }) {
    const weighers = weights.map((weight) => WEIGHERS[weight]);
    const stacks = new WindowStacks(weights.length);
    const { tree, inferred } = stacks;
    const retired = new Map<number, string>();
    return {
      close(call) {
        for (let column = 0; column < weighers.length; column++) {
          // Most calls fall between two ticks of a coarse clock, and so need no place in a tree of times.
          const weight = weighers[column](call);
          if (weight === 0) continue;
          const at = tree.rowAt(stacks.idOf(call));
          tree.amounts[at + column] += weight;
        }
      },
      infer: (call) => stacks.infer(call),
      retire: ({ id, thread }) => retired.set(id, threads[thread].comm),
      endWindow: () => send({ nodes: tree.save(), inferred, retired }),
    };
  },
};

/** Functions with the same key are one: the first of them. Threads of the same name are one too. */
export async function measureStacks(
  pass: CallPass,
  weights: readonly Weight[],
  keyOf: (called: CalledFunction) => string,
): Promise<StackWeights> {
  const firstWithKey = new Map<string, number>();
  const shownIds = new IdCache((functionId) => {
    const key = keyOf(pass.source.functions[functionId]);
    if (!firstWithKey.has(key)) firstWithKey.set(key, functionId);
    return firstWithKey.get(key) ?? functionId;
  });
  const sums = new StackSums(weights.length);
  for await (const { parts, functionIds } of pass.reduce(stackWeightsReducer, weights)) {
    for (const part of parts) sums.add(part, (functionId) => shownIds.of(functionIds[functionId]));
  }
  return sums;
}

/** A stack is summed on its own while its callers may still be inferred, and then joins the others. */
class StackSums implements StackWeights {
  readonly tree: StackTree;
  readonly threadNames: string[] = [];
  private readonly nameIndexes = new Map<string, number>();
  /** By the id of the stack. Each has one root, with the key 0. */
  private readonly live = new Map<number, StackTree>();

  constructor(private readonly width: number) {
    this.tree = new StackTree(width);
  }

  add({ nodes, inferred, retired }: WindowWeights, functionIdOf: (functionId: number) => number): void {
    for (const [stack, callers] of inferred) {
      const own = this.live.get(stack);
      for (const caller of callers) own?.inferCaller(own.root(0), functionIdOf(caller));
    }
    join(nodes, nodes.first.length, functionIdOf, (stack) => {
      const own = this.live.get(stack) ?? new StackTree(this.width);
      this.live.set(stack, own);
      return [own, own.root(0)];
    });
    for (const [stack, comm] of retired) {
      const own = this.live.get(stack);
      this.live.delete(stack);
      if (own) join(own, own.count, Number, () => [this.tree, this.rootOf(comm)]);
    }
  }

  private rootOf(comm: string): StackId {
    const index = this.nameIndexes.get(comm) ?? this.threadNames.push(comm) - 1;
    this.nameIndexes.set(comm, index);
    return this.tree.root(index);
  }
}

/** Adds the nodes of a tree to other trees. `placeOf` gives the tree and the node that stand for the root with a key. */
function join(
  { first: parents, second: keys, amounts }: SavedPairs,
  count: number,
  functionIdOf: (functionId: number) => number,
  placeOf: (key: number) => [StackTree, StackId],
): void {
  const ids = new Int32Array(count).fill(NO_STACK);
  const trees: StackTree[] = [];
  const treeIndexes = new Int32Array(count);
  const path: StackId[] = [];
  for (let leaf = 0; leaf < count; leaf++) {
    for (let id = leaf; id !== NO_STACK && ids[id] === NO_STACK; id = parents[id]) path.push(id);
    for (let id = path.pop(); id !== undefined; id = path.pop()) {
      const parent = parents[id];
      treeIndexes[id] = parent === NO_STACK ? trees.length : treeIndexes[parent];
      if (parent === NO_STACK) [trees[trees.length], ids[id]] = placeOf(keys[id]);
      const tree = trees[treeIndexes[id]];
      if (parent !== NO_STACK) ids[id] = tree.numberOf(ids[parent], functionIdOf(keys[id]));
      const { width } = tree;
      const at = tree.rowAt(ids[id]);
      for (let column = 0; column < width; column++) tree.amounts[at + column] += amounts[id * width + column];
    }
  }
}
