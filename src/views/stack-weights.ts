// What flame graphs and pprof show: the calls summed by their stacks.

import { grown } from "../../decoder/columns.js";
import type { CalledFunction, CallingThread, CallSource } from "../../synth/calls/call-steps.js";
import type { Frame } from "../../synth/calls/frame.js";
import { NO_STACK, type StackId, StackTree } from "../../synth/calls/stack-tree.js";
import type { Weight } from "./choices.js";
import type { CallPass } from "./view.js";

/** Threads with the same key share a root, and functions with the same key a node. */
export interface MergeKeys {
  thread(thread: CallingThread): string;
  function(called: CalledFunction): string;
}

export interface StackWeights {
  /** Every parent has a smaller id than its children. A subject is the first thread or function with its key. */
  readonly tree: StackTree;
  /** For each weight that was asked for, what each stack has outside its callees. */
  readonly weights: readonly Float64Array[];
}

const enum Column {
  Time,
  Instructions,
  Untraced,
  Calls,
  Size,
}

const COLUMNS = {
  time: Column.Time,
  instructions: Column.Instructions,
  untraced: Column.Untraced,
  calls: Column.Calls,
};

export function hasWeight({ hasTime, hasInstructions }: CallSource, weight: Weight): boolean {
  return weight === "calls" || (weight === "instructions" ? hasInstructions : hasTime);
}

export async function weighStacks(pass: CallPass, wanted: readonly Weight[], keys: MergeKeys): Promise<StackWeights> {
  let sums = new Float64Array(256 * Column.Size);
  const assembler = pass.assembler({
    close(frame: Frame): void {
      const at = assembler.stackOf(frame) * Column.Size;
      if (at >= sums.length) sums = grown(sums, 2 * at);
      sums[at + Column.Time] += frame.self;
      sums[at + Column.Instructions] += frame.selfInstructions;
      sums[at + Column.Untraced] += frame.untraced;
      sums[at + Column.Calls]++;
    },
  });
  await pass.run(assembler);
  const { tree, ids } = merge(assembler.tree, pass.source, keys);
  const weights = wanted.map((weight) => {
    const merged = new Float64Array(tree.size);
    for (let id = 0; id < ids.length; id++) merged[ids[id]] += sums[id * Column.Size + COLUMNS[weight]] ?? 0;
    return merged;
  });
  return { tree, weights };
}

/** Each of a thread's stacks has a root of its own while its callers may still be inferred. Now they can be joined. */
function merge(separate: StackTree, source: CallSource, keys: MergeKeys): { tree: StackTree; ids: Int32Array } {
  const tree = new StackTree();
  const threads = firstWithSameKey(source.threads.map(keys.thread));
  const functions = firstWithSameKey(source.functions.map(keys.function));
  const roots: StackId[] = [];
  const ids = new Int32Array(separate.size).fill(NO_STACK);
  const path: StackId[] = [];
  for (let leaf = 0; leaf < ids.length; leaf++) {
    for (let id = leaf; id !== NO_STACK && ids[id] === NO_STACK; id = separate.parent[id]) path.push(id);
    for (let id = path.pop(); id !== undefined; id = path.pop()) {
      const parent = separate.parent[id];
      const subject = (parent === NO_STACK ? threads : functions)[separate.subject[id]];
      if (parent === NO_STACK) roots[subject] ??= tree.addRoot(subject);
      ids[id] = parent === NO_STACK ? roots[subject] : tree.child(ids[parent], subject);
    }
  }
  return { tree, ids };
}

function firstWithSameKey(keys: readonly string[]): number[] {
  const firsts = new Map<string, number>();
  return keys.map((key, index) => {
    if (!firsts.has(key)) firsts.set(key, index);
    return firsts.get(key) ?? index;
  });
}
