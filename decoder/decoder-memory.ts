import type { Arena } from "./arena.js";
import { Returns } from "./block-layout.js";
import { FlowBatch } from "./flow.js";
import { TraceBuffer, type TraceSource } from "./trace-buffer.js";

/** What a decoder needs in the arena of its blocks. It can serve one decoder after another. */
export class DecoderMemory {
  readonly trace: TraceBuffer;
  readonly rows: FlowBatch;
  readonly returns: Int32Array;

  constructor(arena: Arena, source: TraceSource, bufferBytes: number) {
    this.trace = new TraceBuffer(source, arena.allocate<Uint8Array>(Uint8Array, bufferBytes));
    this.rows = new FlowBatch(arena);
    this.returns = arena.allocate<Int32Array>(Int32Array, Returns.Entries);
  }
}
