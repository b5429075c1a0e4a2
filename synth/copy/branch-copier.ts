import type { Arena } from "../../decoder/arena.js";
import type { FlowBatch } from "../../decoder/flow.js";
import type { SampleBatch } from "../sample-batch.js";
import { bytes } from "./branches.wasm.js";
import { Word } from "./registers.js";

interface Kernel {
  copyBranches(block: number, first: number, end: number, firstSample: number, time: number): number;
}

/** Runs branches.as.ts. The rows and the batches must lie in its arena. */
export class BranchCopier {
  private constructor(
    private readonly kernel: Kernel,
    private readonly words: Int32Array,
  ) {}

  /** Undefined without WebAssembly. */
  static create(arena: Arena): BranchCopier | undefined {
    const kernel = arena.instantiate<Kernel>(bytes);
    return kernel && new BranchCopier(kernel, arena.allocate<Int32Array>(Int32Array, Word.Count));
  }

  setEvents(branchesEvent: number, returnEvent: number): void {
    this.words[Word.BranchesEvent] = branchesEvent;
    this.words[Word.ReturnEvent] = returnEvent;
  }

  /** Says what the next calls of `copy` work on. */
  aim(rows: FlowBatch, batch: SampleBatch, mask: number, context: number): void {
    const { words } = this;
    words[Word.RowKind] = rows.kind.byteOffset;
    words[Word.RowFlags] = rows.flags.byteOffset;
    words[Word.RowFrom] = rows.from.byteOffset;
    words[Word.RowTo] = rows.to.byteOffset;
    words[Word.RowTicks] = rows.time.byteOffset;
    words[Word.Event] = batch.event.byteOffset;
    words[Word.Context] = batch.context.byteOffset;
    words[Word.Time] = batch.time.byteOffset;
    words[Word.Flags] = batch.flags.byteOffset;
    words[Word.Ip] = batch.ip.byteOffset;
    words[Word.Addr] = batch.addr.byteOffset;
    words[Word.Period] = batch.period.byteOffset;
    words[Word.Mask] = mask;
    words[Word.ContextToken] = context;
  }

  /** Adds samples for some of the rows from `first` on, which have the same `time`. Returns how many, which may be 0. */
  copy(first: number, end: number, batch: SampleBatch, time: number): number {
    const count = this.kernel.copyBranches(this.words.byteOffset, first, end, batch.length, time);
    batch.length += count;
    return count;
  }
}
