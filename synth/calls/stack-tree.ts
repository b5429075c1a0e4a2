import { grown } from "../../decoder/memory/columns.js";
import { PairIndex } from "./pair-index.js";

/** A whole stack: a node of a `StackTree`. */
export type StackId = number;

export const NO_STACK: StackId = -1;

/** A prefix tree of stacks. A root stands for a thread, or for the callers that are not known. */
export class StackTree {
  /** `NO_STACK` for a root. A parent that was inferred has a greater id than its child. */
  parent = new Int32Array(8);
  /** The innermost function; for a root, the thread. */
  functionId = new Int32Array(8);
  private readonly index = new PairIndex();
  private rootCount = 0;

  get size(): number {
    return this.index.count;
  }

  addRoot(thread: number): StackId {
    return this.put(this.index.numberOf(NO_STACK, this.rootCount++), NO_STACK, thread);
  }

  child(parent: StackId, functionId: number): StackId {
    const known = this.index.count;
    const id = this.index.numberOf(parent, functionId);
    return id < known ? id : this.put(id, parent, functionId);
  }

  /** Turns a root into a call of `functionId`, which so becomes part of every stack above it. Gives the new root. */
  inferCaller(root: StackId, functionId: number): StackId {
    const newRoot = this.addRoot(this.functionId[root]);
    this.put(root, newRoot, functionId);
    return newRoot;
  }

  /** Innermost first. */
  functionsOf(stack: StackId): number[] {
    const functions: number[] = [];
    for (let id = stack; this.parent[id] !== NO_STACK; id = this.parent[id]) functions.push(this.functionId[id]);
    return functions;
  }

  private put(id: StackId, parent: StackId, functionId: number): StackId {
    if (id === this.parent.length) {
      this.parent = grown(this.parent, 2 * id);
      this.functionId = grown(this.functionId, 2 * id);
    }
    this.parent[id] = parent;
    this.functionId[id] = functionId;
    return id;
  }
}
