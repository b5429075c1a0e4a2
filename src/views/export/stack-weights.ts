// What flame graphs and pprof show: the calls summed by their stacks.

import { grown } from "../../../decoder/memory/columns.js";
import type { CallListener } from "../../../synth/calls/assembler.js";
import type { CalledFunction, CallSource } from "../../../synth/calls/call-events.js";
import type { CallStack, OpenCall } from "../../../synth/calls/open-call.js";
import { PerStack } from "../../../synth/calls/per-stack.js";
import { NO_STACK, type StackId, StackTree } from "../../../synth/calls/stack-tree.js";

/** `time` is traced time. `untraced` is the rest, such as the time off the processor. */
export const WEIGHTS = ["time", "instructions", "untraced", "calls"] as const;
export type Weight = (typeof WEIGHTS)[number];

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

/** The weights of the nodes of a tree, outside their callees. */
class Sums {
  values = new Float64Array(8 * Column.Size);

  placeOf(id: StackId): number {
    const at = id * Column.Size;
    if (at >= this.values.length) this.values = grown(this.values, 2 * at);
    return at;
  }
}

/** A thread's stack is summed on its own while its callers may still be inferred, and then joins the others. */
export class StackWeights implements CallListener {
  /** Every parent has a smaller id than its children. The `functionId` of a root is an index into `threadNames`. */
  readonly tree = new StackTree();
  readonly threadNames: string[] = [];
  private readonly sums = new Sums();
  private readonly live = new PerStack(() => new Sums());
  private readonly roots = new Map<string, StackId>();
  private readonly firstWithKey = new Map<string, number>();
  private readonly functionIds: number[] = [];

  /** Functions with the same key are one: the first of them. */
  constructor(
    private readonly source: CallSource,
    private readonly keyOf: (called: CalledFunction) => string,
  ) {}

  close(call: OpenCall): void {
    const sums = this.live.of(call.stack);
    const at = sums.placeOf(call.stack.idOf(call));
    const { values } = sums;
    values[at + Column.Time] += call.self;
    values[at + Column.Instructions] += call.selfInstructions;
    values[at + Column.Untraced] += call.untraced;
    values[at + Column.Calls]++;
  }

  retire(stack: CallStack): void {
    const own = this.live.take(stack);
    if (!own) return;
    for (const [id, joined] of this.join(stack).entries()) {
      const [from, to] = [own.placeOf(id), this.sums.placeOf(joined)];
      for (let column = 0; column < Column.Size; column++) this.sums.values[to + column] += own.values[from + column];
    }
  }

  /** For each node of the tree. */
  weights(weight: Weight): Float64Array {
    return new Float64Array(this.tree.size).map((_, id) => this.sums.values[id * Column.Size + COLUMNS[weight]]);
  }

  /** For each node of the stack's own tree, the one that stands for it here. */
  private join({ tree: own, thread }: CallStack): Int32Array {
    const ids = new Int32Array(own.size).fill(NO_STACK);
    const path: StackId[] = [];
    for (let leaf = 0; leaf < ids.length; leaf++) {
      for (let id = leaf; id !== NO_STACK && ids[id] === NO_STACK; id = own.parent[id]) path.push(id);
      for (let id = path.pop(); id !== undefined; id = path.pop()) {
        const parent = own.parent[id];
        ids[id] =
          parent === NO_STACK
            ? this.rootOf(thread)
            : this.tree.child(ids[parent], this.functionIdOf(own.functionId[id]));
      }
    }
    return ids;
  }

  private rootOf(thread: number): StackId {
    const { comm } = this.source.threads[thread];
    const root = this.roots.get(comm) ?? this.tree.addRoot(this.threadNames.push(comm) - 1);
    this.roots.set(comm, root);
    return root;
  }

  private functionIdOf(functionId: number): number {
    const { functionIds, firstWithKey } = this;
    while (functionIds.length <= functionId) {
      const key = this.keyOf(this.source.functions[functionIds.length]);
      const first = firstWithKey.get(key) ?? functionIds.length;
      firstWithKey.set(key, first);
      functionIds.push(first);
    }
    return functionIds[functionId];
  }
}
