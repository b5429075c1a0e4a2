import { grown } from "../../decoder/memory/columns.js";
import type { FunctionId, FunctionTable, PortableFunction } from "./function-table.js";
import { FrameFlag, FrameWord } from "./layout.js";

/** A deeper stack goes on in a new one, and is suspended until that returns. */
export const MAX_DEPTH = 1 << 16;

const CHECKPOINT_BITS = 13;

export interface SavedStack {
  readonly number: number;
  readonly starter: number;
  readonly misses: number;
  readonly isEmitted: boolean;
  readonly words: Int32Array;
  readonly functions: readonly PortableFunction[];
}

export function checkpointFlag(low: number): number {
  return FrameFlag.FirstCheckpoint << ((low >>> 0) % CHECKPOINT_BITS);
}

/** One stack, outermost frame first. A return address of 0 is unknown, as that of the first frame always is. */
export class Stack {
  depth = 0;
  /** The number of the stack that first switched to this one. */
  starter = -1;
  /** How often in a row a switch was wrongly thought to go to it. */
  misses = 0;
  /** False until call events have been emitted for its frames. */
  isEmitted = true;
  words = new Int32Array(4 * FrameWord.Count);

  constructor(readonly number: number) {}

  static restore(saved: SavedStack, code: FunctionTable): Stack {
    const stack = new Stack(saved.number);
    stack.starter = saved.starter;
    stack.misses = saved.misses;
    stack.isEmitted = saved.isEmitted;
    stack.depth = saved.functions.length;
    if (stack.depth > 0) stack.words = saved.words.slice();
    for (const [frame, portable] of saved.functions.entries()) {
      stack.words[frame * FrameWord.Count + FrameWord.Function] = code.idOf(portable);
    }
    return stack;
  }

  get top(): number {
    return this.depth - 1;
  }

  push(returnLow: number, returnHigh: number, id: FunctionId, flags: number): void {
    const at = this.depth++ * FrameWord.Count;
    if (at === this.words.length) this.words = grown(this.words, 2 * at);
    const { words } = this;
    words[at + FrameWord.ReturnLow] = returnLow;
    words[at + FrameWord.ReturnHigh] = returnHigh;
    words[at + FrameWord.Function] = id;
    words[at + FrameWord.Flags] = flags;
  }

  /** New frames are left for the caller to fill in. */
  resize(depth: number): void {
    this.depth = depth;
    if (depth * FrameWord.Count > this.words.length) this.words = grown(this.words, 2 * depth * FrameWord.Count);
  }

  returnLow(frame: number): number {
    return this.words[frame * FrameWord.Count + FrameWord.ReturnLow];
  }

  returnHigh(frame: number): number {
    return this.words[frame * FrameWord.Count + FrameWord.ReturnHigh];
  }

  returnsTo(frame: number, low: number, high: number): boolean {
    return this.returnLow(frame) === low && this.returnHigh(frame) === high;
  }

  functionOf(frame: number): FunctionId {
    return this.words[frame * FrameWord.Count + FrameWord.Function];
  }

  flagsOf(frame: number): number {
    return this.words[frame * FrameWord.Count + FrameWord.Flags];
  }

  has(frame: number, flags: number): boolean {
    return (this.flagsOf(frame) & flags) !== 0;
  }

  mark(frame: number, flags: number): void {
    this.words[frame * FrameWord.Count + FrameWord.Flags] |= flags;
  }

  markAll(flags: number): void {
    for (let frame = 0; frame < this.depth; frame++) this.mark(frame, flags);
  }

  /** The innermost frame up to `from` that passes a test, or -1. */
  findLast(test: (frame: number) => boolean, from = this.top): number {
    let frame = from;
    while (frame >= 0 && !test(frame)) frame--;
    return frame;
  }

  /** A stack of the frames from `first` on. */
  copy(number: number, first: number): Stack {
    const stack = new Stack(number);
    stack.push(0, 0, this.functionOf(first), this.flagsOf(first) & ~(FrameFlag.Origin | FrameFlag.Finished));
    for (let frame = first + 1; frame < this.depth; frame++) {
      stack.push(this.returnLow(frame), this.returnHigh(frame), this.functionOf(frame), this.flagsOf(frame));
    }
    return stack;
  }

  save(code: FunctionTable): SavedStack {
    const { number, starter, misses, isEmitted, depth } = this;
    const functions = Array.from({ length: depth }, (_, frame) => code.functions[this.functionOf(frame)]);
    return { number, starter, misses, isEmitted, words: this.words.slice(0, depth * FrameWord.Count), functions };
  }
}
