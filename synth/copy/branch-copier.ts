import type { Arena } from "../../decoder/arena.js";
import { RegisterFile } from "../../decoder/register-file.js";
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
  private mask = 0;

  private constructor(
    private readonly kernel: Kernel,
    private readonly registers: RegisterFile,
  ) {}

  /** Undefined without WebAssembly. */
  static create(arena: Arena): BranchCopier | undefined {
    const kernel = arena.instantiate<Kernel>(bytes);
    return kernel && new BranchCopier(kernel, new RegisterFile(arena, Real.Count, Word.Count));
  }

  /** Says what samples are made of rows. There is no timebase for a timeless trace. */
  aim(branchesEvent: number, returnEvent: number, timebase: Timebase | undefined): void {
    const { words, reals } = this.registers;
    words[Word.BranchesEvent] = branchesEvent;
    words[Word.ReturnEvent] = returnEvent;
    words[Word.IsTimed] = timebase ? 1 : 0;
    if (!timebase) return;
    reals[Real.Multiplier] = timebase.conversion.multiplier;
    reals[Real.Zero] = timebase.conversion.zero;
    reals[Real.Unit] = timebase.unit;
    reals[Real.Split] = timebase.split;
    reals[Real.PerUnit] = timebase.perUnit;
    reals[Real.PerSplit] = timebase.perSplit;
  }

  /** Only branches with one of these `BranchFlag`s give samples. */
  select(mask: number): void {
    this.mask = mask;
  }

  /**
   * Takes branches from all lanes in their order, and adds a sample for each with a selected flag. It stops at the tick
   * `limit`, at a row that is no branch, and where a lane's rows end or the batch is full.
   */
  copy({ entries, size, standings }: LaneHeap, limit: number, batch: SampleBatch): void {
    const { address, length, room } = batch;
    batch.length = this.kernel.copyBranches(
      this.registers.address,
      entries.byteOffset,
      size,
      standings.byteOffset,
      limit,
      address,
      length,
      length + room,
      this.mask,
    );
  }
}
