import type { Arena } from "../../../decoder/memory/arena.js";
import { RegisterFile } from "../../../decoder/memory/register-file.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { type EventAttr, SampleType } from "../../perf-data/attr.js";
import { isSynthesized } from "../../perf-data/event-kinds.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { EncoderContext } from "../encoder.js";
import { bytes } from "./wasm/branch-records.wasm.js";
import { RecordI32, Thread } from "./wasm/registers.js";

interface Exports {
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
    private readonly wasm: Exports,
    { events, origin }: EncoderContext,
  ) {
    const sampleType = events.find(isPlainBranchEvent)?.sampleType ?? 0;
    const ids = arena.allocate<BigUint64Array>(BigUint64Array, events.length);
    ids.set(events.map((attr) => (isPlainBranchEvent(attr) ? attr.ids[0] : 0n)));
    this.registers = new RegisterFile(arena, 0, RecordI32.Count);
    this.words = this.registers.words;
    this.words[RecordI32.Ids] = ids.byteOffset;
    this.words[RecordI32.OriginLow] = origin.low;
    this.words[RecordI32.OriginHigh] = origin.high;
    this.words[RecordI32.HasTime] = sampleType & SampleType.Time ? 1 : 0;
    this.words[RecordI32.HasCpu] = sampleType & SampleType.Cpu ? 1 : 0;
  }

  /** Undefined without WebAssembly. */
  static create(encoding: EncoderContext): BranchRecords | undefined {
    const { arena } = encoding.blocks;
    const wasm = arena.instantiate<Exports>(bytes);
    return wasm && new BranchRecords(arena, wasm, encoding);
  }

  load({ address, contexts }: SampleBatch): void {
    this.words[RecordI32.Batch] = address;
    if (Thread.Words * contexts.length > this.threads.length)
      this.threads = this.registers.grown(this.threads, 2 * Thread.Words * contexts.length, RecordI32.Threads);
    for (; this.contextCount < contexts.length; this.contextCount++) {
      const { pid, tid, cpu } = contexts[this.contextCount];
      this.threads.set([pid, tid, cpu], Thread.Words * this.contextCount);
    }
  }

  /** Writes the loaded batch's samples from `first` on, and returns the index of the first that it cannot. */
  write(first: number, end: number, out: ChunkWriter): number {
    out.reserve(LONGEST_RECORD * (end - first + 1));
    this.words[RecordI32.To] = out.base + out.at;
    const stop = this.wasm.writeRecords(this.registers.address, first, end);
    out.at = this.words[RecordI32.To] - out.base;
    return stop;
  }

  /** Each window has its own contexts. */
  forgetContexts(): void {
    this.contextCount = 0;
  }
}
