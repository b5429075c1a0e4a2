import type { Arena } from "../../decoder/arena.js";
import type { SampleBatch } from "../sample-batch.js";
import type { Timebase } from "../timebase.js";
import { bytes } from "./branches.wasm.js";
import type { LaneHeap } from "./lane-heap.js";
import { Real, Word } from "./registers.js";

interface Kernel {
  copyBranches(
    block: number,
    heap: number,
    size: number,
    standings: number,
    limit: number,
    batch: number,
    length: number,
    full: number,
    mask: number,
  ): number;
}

/** Runs branches.as.ts. The rows and the batches must lie in its arena. */
export class BranchCopier {
  private readonly block: number;
  private readonly reals: Float64Array;
  private readonly words: Int32Array;

  private constructor(
    private readonly kernel: Kernel,
    arena: Arena,
  ) {
    this.reals = arena.allocate<Float64Array>(Float64Array, Real.Count + Word.Count);
    this.block = this.reals.byteOffset;
    this.words = new Int32Array(this.reals.buffer, this.block + 8 * Real.Count, Word.Count);
  }

  /** Undefined without WebAssembly. */
  static create(arena: Arena): BranchCopier | undefined {
    const kernel = arena.instantiate<Kernel>(bytes);
    return kernel && new BranchCopier(kernel, arena);
  }

  /** Says what samples are made of rows. There is no timebase for a timeless trace. */
  aim(branchesEvent: number, returnEvent: number, timebase: Timebase | undefined): void {
    this.words[Word.BranchesEvent] = branchesEvent;
    this.words[Word.ReturnEvent] = returnEvent;
    this.words[Word.IsTimed] = timebase ? 1 : 0;
    if (!timebase) return;
    this.reals[Real.Multiplier] = timebase.conversion.multiplier;
    this.reals[Real.Zero] = timebase.conversion.zero;
    this.reals[Real.Unit] = timebase.unit;
    this.reals[Real.Split] = timebase.split;
    this.reals[Real.PerUnit] = timebase.perUnit;
    this.reals[Real.PerSplit] = timebase.perSplit;
  }

  /**
   * Takes branches from all lanes in their order, and adds a sample for each with a flag of `mask`. It stops at the tick
   * `limit`, at a row that is no branch, and where a lane's rows end or the batch is full.
   */
  copy({ entries, size, standings }: LaneHeap, limit: number, batch: SampleBatch, mask: number): void {
    const { address, length, room } = batch;
    batch.length = this.kernel.copyBranches(
      this.block,
      entries.byteOffset,
      size,
      standings.byteOffset,
      limit,
      address,
      length,
      length + room,
      mask,
    );
  }
}
