import { grown } from "../../decoder/memory/columns.js";
import type { FunctionId, FunctionTable, PortableFunction } from "./function-table.js";
import { FrameFlag, FrameWord } from "./layout.js";

/** A deeper stack goes on in a new one, and is suspended until that returns. */
export const MAX_DEPTH = 1 << 20;
/** The number of the stack on which a thread starts. Every other number is that of one stack in the whole run. */
export const OWN_STACK = 0;
/** A stack has no number until it first runs. */
export const NO_STACK = -1;
/** As a stack's home: it is as likely to go on on one thread as on another. No `threadKey` is 0. */
export const ANY_THREAD = 0;
const HOMELESS = -1;

const CHECKPOINT_BITS = 9;
export const CHECKPOINTS = -FrameFlag.FirstCheckpoint;
const SPARE_FRAMES = 4;

export interface SavedStack {
  readonly number: number;
  readonly starter: number;
  readonly home: number;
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
  /** The number of the stack that it goes back to when it yields. */
  starter = NO_STACK;
  /** The thread that suspended it last. */
  home = HOMELESS;
  /** False until call events have been emitted for its frames. */
  isEmitted = true;
  words = new Int32Array(4 * FrameWord.Count);

  constructor(public number: number) {}

  static restore(saved: SavedStack, code: FunctionTable): Stack {
    const stack = new Stack(saved.number);
    stack.starter = saved.starter;
    stack.home = saved.home;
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

  clone(): Stack {
    const stack = new Stack(this.number);
    stack.depth = this.depth;
    stack.starter = this.starter;
    stack.home = this.home;
    stack.isEmitted = this.isEmitted;
    stack.words = this.words.slice(0, (this.depth + SPARE_FRAMES) * FrameWord.Count);
    return stack;
  }

  /** Whether only their numbers differ. */
  isLike(other: Stack): boolean {
    const { depth, starter, home, isEmitted, words } = this;
    if (depth !== other.depth || starter !== other.starter || home !== other.home) return false;
    for (let at = 0; at < depth * FrameWord.Count; at++) if (words[at] !== other.words[at]) return false;
    return isEmitted === other.isEmitted;
  }

  /** Whether so many of their innermost frames return to the same addresses. */
  endsLike(other: Stack, count: number): boolean {
    for (let down = 0; down < count; down++)
      if (this.returnLow(this.top - down) !== other.returnLow(other.top - down)) return false;
    return true;
  }

  save(code: FunctionTable): SavedStack {
    const { number, starter, home, isEmitted, depth } = this;
    const functions = Array.from({ length: depth }, (_, frame) => code.functions[this.functionOf(frame)]);
    return { number, starter, home, isEmitted, words: this.words.slice(0, depth * FrameWord.Count), functions };
  }
}
