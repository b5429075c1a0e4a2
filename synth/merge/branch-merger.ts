import type { Arena } from "../../decoder/memory/arena.js";
import { RegisterFile } from "../../decoder/memory/register-file.js";
import type { SampleBatch } from "../samples/sample-batch.js";
import type { Timebase } from "../timebase.js";
import type { QueueHeap } from "./queue-heap.js";
import { bytes } from "./wasm/branches.wasm.js";
import { MergeF64, MergeI32 } from "./wasm/registers.js";

interface Exports {
  mergeBranches(
    block: number,
    heap: number,
    size: number,
    cursors: number,
    limit: number,
    batch: number,
    length: number,
    full: number,
    mask: number,
  ): number;
}

/** Runs branches.as.ts. The rows and the batches must lie in its arena. */
export class BranchMerger {
  private mask = 0;

  private constructor(
    private readonly wasm: Exports,
    private readonly registers: RegisterFile,
  ) {}

  /** Undefined without WebAssembly. */
  static create(arena: Arena): BranchMerger | undefined {
    const wasm = arena.instantiate<Exports>(bytes);
    return wasm && new BranchMerger(wasm, new RegisterFile(arena, MergeF64.Count, MergeI32.Count));
  }

  /** Says what samples are made of rows. There is no timebase for a timeless trace. */
  aim(branchesEvent: number, returnEvent: number, timebase: Timebase | undefined): void {
    const { words, doubles } = this.registers;
    words[MergeI32.BranchesEvent] = branchesEvent;
    words[MergeI32.ReturnEvent] = returnEvent;
    words[MergeI32.IsTimed] = timebase ? 1 : 0;
    if (!timebase) return;
    doubles[MergeF64.Multiplier] = timebase.conversion.multiplier;
    doubles[MergeF64.Zero] = timebase.conversion.zero;
    doubles[MergeF64.Unit] = timebase.unit;
    doubles[MergeF64.Split] = timebase.split;
    doubles[MergeF64.PerUnit] = timebase.perUnit;
    doubles[MergeF64.PerSplit] = timebase.perSplit;
  }

  /** Only branches with one of these `BranchFlag`s give samples. */
  select(mask: number): void {
    this.mask = mask;
  }

  /**
   * Takes branches from all queues in their order, and adds a sample for each with a selected flag. It stops at the
   * tick `limit`, at a row that is no branch, and where a queue's rows end or the batch is full.
   */
  merge({ entries, size, cursors }: QueueHeap, limit: number, batch: SampleBatch): void {
    const { address, length, room } = batch;
    batch.length = this.wasm.mergeBranches(
      this.registers.address,
      entries.byteOffset,
      size,
      cursors.byteOffset,
      limit,
      address,
      length,
      length + room,
      this.mask,
    );
  }
}
