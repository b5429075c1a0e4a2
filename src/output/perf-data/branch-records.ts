import type { Arena } from "../../../decoder/arena.js";
import { RegisterFile } from "../../../decoder/register-file.js";
import type { SampleBatch } from "../../../synth/sample-batch.js";
import { type EventAttr, SampleType } from "../../perf-data/attr.js";
import { isSynthesized } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { Legend } from "../encoder.js";
import { bytes } from "./branch-records.wasm.js";
import { Thread, Word } from "./record-registers.js";

interface Kernel {
  writeRecords(block: number, first: number, end: number): number;
}

const LONGEST_RECORD = 64;
const PLAIN = SampleType.Identifier | SampleType.Ip | SampleType.Tid | SampleType.Addr | SampleType.StreamId;

export function isPlainBranchEvent(attr: EventAttr): boolean {
  return isSynthesized(attr) && (attr.sampleType & ~(SampleType.Time | SampleType.Cpu)) === PLAIN;
}

/** Runs branch-records.as.ts, and keeps its tables up to date. */
export class BranchRecords {
  private readonly registers: RegisterFile;
  private readonly words: Int32Array;
  private threads: Int32Array = new Int32Array(0);
  private contextCount = 0;

  private constructor(
    arena: Arena,
    private readonly kernel: Kernel,
    { events, origin }: Legend,
  ) {
    const sampleType = events.find(isPlainBranchEvent)?.sampleType ?? 0;
    const ids = arena.allocate<BigUint64Array>(BigUint64Array, events.length);
    ids.set(events.map((attr) => (isPlainBranchEvent(attr) ? attr.ids[0] : 0n)));
    this.registers = new RegisterFile(arena, 0, Word.Count);
    this.words = this.registers.words;
    this.words[Word.Ids] = ids.byteOffset;
    this.words[Word.OriginLow] = origin.low;
    this.words[Word.OriginHigh] = origin.high;
    this.words[Word.HasTime] = sampleType & SampleType.Time ? 1 : 0;
    this.words[Word.HasCpu] = sampleType & SampleType.Cpu ? 1 : 0;
  }

  /** Undefined without WebAssembly. */
  static create(legend: Legend): BranchRecords | undefined {
    const { arena } = legend.blocks;
    const kernel = arena.instantiate<Kernel>(bytes);
    return kernel && new BranchRecords(arena, kernel, legend);
  }

  load({ address, contexts }: SampleBatch): void {
    this.words[Word.Batch] = address;
    if (Thread.Words * contexts.length > this.threads.length)
      this.threads = this.registers.grown(this.threads, 2 * Thread.Words * contexts.length, Word.Threads);
    for (; this.contextCount < contexts.length; this.contextCount++) {
      const { pid, tid, cpu } = contexts[this.contextCount];
      this.threads.set([pid, tid, cpu], Thread.Words * this.contextCount);
    }
  }

  /** Writes the loaded batch's samples from `first` on, and returns the index of the first that it cannot. */
  write(first: number, end: number, out: ChunkWriter): number {
    out.reserve(LONGEST_RECORD * (end - first + 1));
    this.words[Word.To] = out.base + out.at;
    const stop = this.kernel.writeRecords(this.registers.address, first, end);
    out.at = this.words[Word.To] - out.base;
    return stop;
  }

  /** Each window has its own contexts. */
  forgetContexts(): void {
    this.contextCount = 0;
  }
}
