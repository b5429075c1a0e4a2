import { NO_NOTE, type OpenCall } from "./open-call.js";
import { PairTable } from "./pair-index.js";

/** A whole stack: a node of a `StackTree`. */
export type StackId = number;

export const NO_STACK: StackId = -1;

/**
 * A prefix tree of stacks, with amounts for each. A node is the pair of its parent and its innermost function. A root
 * stands for the callers that are not known, and is the pair of `NO_STACK` and a key that tells it from other roots.
 * Only a parent that was inferred has a greater id than its child.
 */
export class StackTree extends PairTable {
  root(key: number): StackId {
    return this.numberOf(NO_STACK, key);
  }

  /** Turns a root into a call of `functionId`, which so becomes part of every stack above it. Gives the new root. */
  inferCaller(root: StackId, functionId: number): StackId {
    const key = this.second[root];
    // The key is free for the new root only once the old one has another pair.
    this.replace(root, this.count, functionId);
    return this.root(key);
  }

  /** Adds a tree that has no inferred callers. `placeOf` says which node stands for its root with some key. */
  graft(other: StackTree, placeOf: (key: number) => StackId): void {
    const { count, first: parents, second: keys, amounts } = other;
    const ids = new Int32Array(count);
    for (let id = 0; id < count; id++) {
      ids[id] = parents[id] === NO_STACK ? placeOf(keys[id]) : this.numberOf(ids[parents[id]], keys[id]);
      this.addRow(ids[id], amounts, id * this.width);
    }
  }

  /** Innermost first. */
  functionsOf(stack: StackId): number[] {
    const functions: number[] = [];
    for (let id = stack; this.first[id] !== NO_STACK; id = this.first[id]) functions.push(this.second[id]);
    return functions;
  }
}

/**
 * For a listener: the stacks of one window's calls. The key of a root is the id of its `CallStack`.
 * A call's `note` is its node, and that of a stack's bottom is the root.
 */
export class WindowStacks {
  readonly tree: StackTree;
  /** By the id of a `CallStack`: the functions that were inferred beneath it in this window, innermost first. */
  readonly inferred = new Map<number, number[]>();

  /** It takes over the tree of an `earlier` one of the same width. */
  constructor(width: number, earlier?: WindowStacks) {
    earlier?.tree.clear();
    this.tree = earlier?.tree ?? new StackTree(width);
  }

  /** The stack of a call that is being reported. Its callers that are inferred later become part of it. */
  idOf(call: OpenCall): StackId {
    const { tree } = this;
    const { bottom, id } = call.stack;
    if (bottom.note === NO_NOTE) bottom.note = tree.root(id);
    // Down to the outermost call that has no node yet, and from there up again.
    let next = call;
    while (next.depth > 0 && next.below.note === NO_NOTE) next = next.below;
    for (; call.note === NO_NOTE; next = next.above ?? call) {
      next.note = tree.numberOf(next.depth === 0 ? bottom.note : next.below.note, next.functionId);
    }
    return call.note;
  }

  /** As `CallListener.infer`. */
  infer(call: OpenCall): void {
    const { bottom, id } = call.stack;
    const callers = this.inferred.get(id) ?? [];
    this.inferred.set(id, callers);
    callers.push(call.functionId);
    if (bottom.note === NO_NOTE) return;
    call.note = bottom.note;
    bottom.note = this.tree.inferCaller(bottom.note, call.functionId);
  }
}
