import { Arena } from "../../decoder/memory/arena.js";
import { CHUNK_BYTES, type Chunk, type ChunkSupply } from "./chunk-writer.js";

/** Chunks that are written and read in the same thread. */
export class LocalChunks implements ChunkSupply {
  readonly arena = new Arena();
  private readonly ready: Chunk[] = [];
  private readonly spare: Uint8Array[] = [];

  take(): Uint8Array {
    return this.spare.pop() ?? this.arena.allocateLasting(CHUNK_BYTES);
  }

  send(bytes: Uint8Array, notes: unknown[]): void {
    this.ready.push({ bytes, notes });
  }

  /** Those that have been sent. Each is valid until the next is asked for. */
  *drain(): Generator<Chunk> {
    for (const chunk of this.ready.splice(0)) {
      yield chunk;
      this.spare.push(new Uint8Array(chunk.bytes.buffer, chunk.bytes.byteOffset, CHUNK_BYTES));
    }
  }
}
