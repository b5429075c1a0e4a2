// What flame graphs and pprof show: the calls summed by their stacks.

import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CalledFunction, CallSource } from "../../../synth/calls/call-events.js";
import { IdCache } from "../../../synth/calls/function-catalog.js";
import type { OpenCall } from "../../../synth/calls/open-call.js";
import { StackSums, type WindowWeights } from "../../../synth/calls/stack-sums.js";
import { type StackTree, WindowStacks } from "../../../synth/calls/stack-tree.js";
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
    for (const part of parts)
      sums.add(
        part,
        Int32Array.from(functionIds, (functionId) => shownIds.of(functionId)),
      );
  }
  return sums;
}
