import { grown } from "../../../decoder/memory/columns.js";
import { NO_STACK, type StackId } from "../../../synth/calls/stack-tree.js";

/** Goes through the nodes of a tree, each before its children. */
export class StackWalk {
  id: StackId = NO_STACK;
  /** 0 for a root. */
  depth = -1;
  /** Lists of children, shifted by one so that the roots are the list of `NO_STACK`. */
  private readonly firstChild: Int32Array;
  private readonly nextSibling: Int32Array;

  /** `order` has all the nodes, and says which of two siblings comes first. */
  constructor(
    private readonly parents: ArrayLike<StackId>,
    order: ArrayLike<StackId>,
  ) {
    this.firstChild = new Int32Array(order.length + 1).fill(NO_STACK);
    this.nextSibling = new Int32Array(order.length);
    for (let at = order.length - 1; at >= 0; at--) {
      const list = parents[order[at]] + 1;
      this.nextSibling[order[at]] = this.firstChild[list];
      this.firstChild[list] = order[at];
    }
  }

  /** False once there is no other. */
  next(): boolean {
    let next = this.firstChild[this.id + 1];
    for (this.depth++; next === NO_STACK; this.depth--) {
      if (this.id === NO_STACK) return false;
      next = this.nextSibling[this.id];
      this.id = this.parents[this.id];
    }
    this.id = next;
    return true;
  }
}

/**
 * The ids of some nodes, in the order that their keys have in `keys`: the numbers from 0, each once. There are far fewer
 * keys than nodes, so the nodes are only counted into their places.
 */
export function sortedByKey(count: number, keyOf: (id: StackId) => number, keys: readonly number[]): Int32Array {
  const places = new Int32Array(keys.length);
  for (let id = 0; id < count; id++) places[keyOf(id)]++;
  let before = 0;
  for (const key of keys) [places[key], before] = [before, before + places[key]];
  const order = new Int32Array(count);
  for (let id = 0; id < count; id++) order[places[keyOf(id)]++] = id;
  return order;
}

/**
 * The bytes of the stack that a walk is at. A step changes only its innermost frame, so a stack costs one copy however
 * deep it is.
 */
export class StackBytes {
  private buffer = new Uint8Array(1024);
  /** By depth: the length up to and including that frame. */
  private lengths = new Int32Array(64);
  private length = 0;

  constructor(private readonly order: "outermost first" | "innermost first") {}

  get bytes(): Uint8Array {
    const { buffer, length } = this;
    return this.order === "outermost first" ? buffer.subarray(0, length) : buffer.subarray(buffer.length - length);
  }

  /** Drops the frames from this depth on, and adds one. */
  put(depth: number, frame: Uint8Array): void {
    const kept = depth === 0 ? 0 : this.lengths[depth - 1];
    const length = kept + frame.length;
    const isForward = this.order === "outermost first";
    if (depth === this.lengths.length) this.lengths = grown(this.lengths, 2 * depth);
    if (length > this.buffer.length) {
      const larger = new Uint8Array(2 * length);
      larger.set(this.buffer, isForward ? 0 : larger.length - this.buffer.length);
      this.buffer = larger;
    }
    this.buffer.set(frame, isForward ? kept : this.buffer.length - length);
    this.lengths[depth] = this.length = length;
  }
}
