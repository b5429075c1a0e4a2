import type { Arena } from "../../decoder/memory/arena.js";

/** Large enough that handing chunks over costs the main thread little. */
export const CHUNK_BYTES = 2 * 1024 * 1024;

/** A piece of output. */
export interface Chunk {
  readonly bytes: Uint8Array;
  /** Plain data that an encoder sends along with the bytes. */
  readonly notes: readonly unknown[];
}

export interface ChunkSupply {
  readonly arena: Arena;
  /** `CHUNK_BYTES` of lasting memory in the arena. */
  take(): Uint8Array;
  /** Hands over the filled part of the memory last taken. */
  send(bytes: Uint8Array, notes: unknown[]): void;
}

/** Encoders write straight into `view` at `at`, once they have reserved the room. */
export class ChunkWriter {
  bytes: Uint8Array = new Uint8Array(0);
  view = new DataView(this.bytes.buffer);
  /** The address of `bytes` in the arena. */
  base = 0;
  at = 0;
  /** No reservation may end after this. */
  limit = 0;
  private notes: unknown[] = [];

  constructor(private readonly supply: ChunkSupply) {}

  get arena(): Arena {
    return this.supply.arena;
  }

  /** `size` is at least 1, and well below `CHUNK_BYTES`. */
  reserve(size: number): void {
    if (this.at + size <= this.limit) return;
    this.flush();
    this.bytes = this.supply.take();
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
    this.limit = this.bytes.length;
    this.base = this.bytes.byteOffset;
  }

  write(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; done += CHUNK_BYTES / 2) {
      const part = bytes.length <= CHUNK_BYTES / 2 ? bytes : bytes.subarray(done, done + CHUNK_BYTES / 2);
      this.reserve(part.length);
      this.bytes.set(part, this.at);
      this.at += part.length;
    }
  }

  /** Attaches plain data to the current chunk. */
  note(note: unknown): void {
    this.notes.push(note);
  }

  flush(): void {
    if (this.limit === 0) return;
    this.supply.send(this.bytes.subarray(0, this.at), this.notes);
    this.notes = [];
    this.at = 0;
    this.limit = 0;
  }
}
