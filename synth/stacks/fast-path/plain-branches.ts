import type { Arena } from "../../../decoder/arena.js";
import type { FlowBatch } from "../../../decoder/flow.js";
import { type Frames, MAX_DEPTH } from "../frames.js";
import { FrameWord } from "../layout.js";
import type { StepLog } from "../step-log.js";
import { bytes } from "./plain-branches.wasm.js";
import { Copy, Word } from "./registers.js";

interface Kernel {
  follow(block: number, first: number, end: number): number;
}

/** Runs plain-branches.as.ts. The rows, the facts and the step log must lie in its arena. */
export class PlainBranches {
  private readonly block: number;

  private constructor(
    private readonly kernel: Kernel,
    private readonly words: Int32Array,
  ) {
    this.block = words.byteOffset;
  }

  /** Undefined without WebAssembly. */
  static create(arena: Arena): PlainBranches | undefined {
    const kernel = arena.instantiate<Kernel>(bytes);
    const length = Word.Frames + Copy.Room * FrameWord.Count;
    return kernel && new PlainBranches(kernel, arena.allocate<Int32Array>(Int32Array, length));
  }

  /**
   * Follows the rows that need no rule, and returns the first that does. `facts` is the address of a table that covers
   * all their sites, and the stack is not empty.
   */
  follow(rows: FlowBatch, first: number, end: number, facts: number, frames: Frames, log: StepLog | undefined): number {
    const { words } = this;
    // Stacks come and go, which the arrays of an arena cannot, so the kernel works on a copy of what it may reach.
    const given = Math.min(frames.depth, end - first + 1, Copy.Given);
    const bottom = frames.depth - given;
    copyWords(frames.words, bottom * FrameWord.Count, words, Word.Frames, given * FrameWord.Count);
    words[Word.Facts] = facts;
    words[Word.Rows] = rows.address;
    words[Word.RowCapacity] = rows.capacity;
    words[Word.Top] = given - 1;
    words[Word.LastFrame] = Math.min(Copy.Room, MAX_DEPTH - bottom) - 1;
    // A tail call is two steps.
    log?.reserve(2 * (end - first));
    words[Word.Log] = log?.address ?? 0;
    words[Word.LogCapacity] = log?.capacity ?? 0;
    words[Word.LogLength] = log?.length ?? 0;
    const row = this.kernel.follow(this.block, first, end);
    if (row === first) return row;
    if (log) log.length = words[Word.LogLength];
    const count = words[Word.Top] + 1;
    frames.resize(bottom + count);
    copyWords(words, Word.Frames, frames.words, bottom * FrameWord.Count, count * FrameWord.Count);
    return row;
  }
}

/** For so few words, `set` and its `subarray` cost more than a loop. */
function copyWords(source: Int32Array, from: number, target: Int32Array, to: number, count: number): void {
  for (let index = 0; index < count; index++) target[to + index] = source[from + index];
}
