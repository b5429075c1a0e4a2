import type { Arena } from "../../decoder/arena.js";
import type { FlowBatch } from "../../decoder/flow.js";
import type { SampleBatch } from "../sample-batch.js";
import type { Timebase } from "../timebase.js";
import { bytes } from "./branches.wasm.js";
import { Real, Word } from "./registers.js";

interface Kernel {
  copyBranches(
    block: number,
    rows: number,
    capacity: number,
    first: number,
    end: number,
    batch: number,
    mask: number,
    context: number,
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
  }

  /** Adds a sample for each branch with a flag of `mask`. Returns the first row that is no branch, or `end`. */
  copy(rows: FlowBatch, first: number, end: number, batch: SampleBatch, mask: number, context: number): number {
    const { words } = this;
    words[Word.Samples] = batch.length;
    const row = this.kernel.copyBranches(
      this.block,
      rows.address,
      rows.capacity,
      first,
      end,
      batch.address,
      mask,
      context,
    );
    batch.length = words[Word.Samples];
    return row;
  }
}
