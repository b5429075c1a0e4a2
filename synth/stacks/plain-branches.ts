import type { RowBatch } from "../../decoder/flow/rows.js";
import type { Arena } from "../../decoder/memory/arena.js";
import type { CallEventLog } from "./call-event-log.js";
import { FrameWord } from "./layout.js";
import { MAX_DEPTH, type Stack } from "./stack.js";
import { bytes } from "./wasm/plain-branches.wasm.js";
import { Copy, StackI32 } from "./wasm/registers.js";

interface Exports {
  follow(block: number, first: number, end: number): number;
}

/** Runs plain-branches.as.ts. The rows, the facts and the call event log must lie in its arena. */
export class PlainBranches {
  private readonly block: number;

  private constructor(
    private readonly wasm: Exports,
    private readonly words: Int32Array,
  ) {
    this.block = words.byteOffset;
  }

  /** Undefined without WebAssembly. */
  static create(arena: Arena): PlainBranches | undefined {
    const wasm = arena.instantiate<Exports>(bytes);
    const length = StackI32.FirstFrame + Copy.Room * FrameWord.Count;
    return wasm && new PlainBranches(wasm, arena.allocate<Int32Array>(Int32Array, length));
  }

  /**
   * Follows the rows that need no rule, and returns the first that does. `facts` is the address of a table that covers
   * all their sites, and the stack is not empty.
   */
  follow(
    rows: RowBatch,
    first: number,
    end: number,
    facts: number,
    stack: Stack,
    log: CallEventLog | undefined,
  ): number {
    const { words } = this;
    // Stacks come and go, which the arrays of an arena cannot, so WebAssembly works on a copy of what it may reach.
    const given = Math.min(stack.depth, end - first + 1, Copy.Given);
    const bottom = stack.depth - given;
    copyWords(stack.words, bottom * FrameWord.Count, words, StackI32.FirstFrame, given * FrameWord.Count);
    words[StackI32.Facts] = facts;
    words[StackI32.Rows] = rows.address;
    words[StackI32.RowCapacity] = rows.capacity;
    words[StackI32.Top] = given - 1;
    words[StackI32.LastFrame] = Math.min(Copy.Room, MAX_DEPTH - bottom) - 1;
    // A tail call is two call events.
    log?.reserve(2 * (end - first));
    words[StackI32.Log] = log?.address ?? 0;
    words[StackI32.LogCapacity] = log?.capacity ?? 0;
    words[StackI32.LogLength] = log?.length ?? 0;
    const row = this.wasm.follow(this.block, first, end);
    if (row === first) return row;
    if (log) log.length = words[StackI32.LogLength];
    const count = words[StackI32.Top] + 1;
    stack.resize(bottom + count);
    copyWords(words, StackI32.FirstFrame, stack.words, bottom * FrameWord.Count, count * FrameWord.Count);
    return row;
  }
}

/** For so few words, `set` and its `subarray` cost more than a loop. */
function copyWords(source: Int32Array, from: number, target: Int32Array, to: number, count: number): void {
  for (let index = 0; index < count; index++) target[to + index] = source[from + index];
}
