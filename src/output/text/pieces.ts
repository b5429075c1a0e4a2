import type { Arena } from "../../../decoder/arena.js";
import { grown } from "../../../decoder/columns.js";
import type { Site } from "../../../decoder/sites.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { bytes as copierModule } from "./copy.wasm.js";

/** Text that is encoded once and copied many times: its offset in a `PiecePool`. It is never 0. */
export type Piece = number;

/** See copy.as.ts. */
interface Copier {
  copy(piece: number, to: number): number;
  copyAll(pool: number, list: number, count: number, to: number, limit: number): number;
}

const enum Size {
  /** Longer text is cut. */
  Text = 16384,
  BytesPerUnit = 3,
  /** No piece is longer, with all that a copy may touch beyond it. */
  Piece = Text * BytesPerUnit + 256,
  /** The start of the pool is for joined pieces, which last only until the queue is written. */
  Scratch = 4 * Piece,
  Queue = 8192,
}

const encoder = new TextEncoder();
/** An arena frees nothing, so a new pool takes over the memory of the last one. */
const memories = new WeakMap<Arena, Uint8Array>();

/**
 * Holds each piece after its length, in the arena of the chunks that it is copied to. Pieces can be written one by one,
 * or, which is faster, be queued and written all at once.
 */
export class PiecePool {
  bytes: Uint8Array = new Uint8Array(Size.Scratch + Size.Piece);
  private view = new DataView(this.bytes.buffer);
  private size: number = Size.Scratch;
  private scratchSize = 0;
  private queue: Int32Array = new Int32Array(0);
  private queued = 0;
  private arena: Arena | undefined;
  private copier: Copier | undefined;
  private base = 0;
  private readonly shared = new Map<string, Piece>();

  /** Call before anything is written. */
  attach({ arena }: ChunkWriter): void {
    if (arena === this.arena) return;
    this.arena = arena;
    this.copier = arena.instantiate(copierModule);
    this.queue = arena.allocate<Int32Array>(Int32Array, Size.Queue);
    const inherited = memories.get(arena);
    if (inherited && inherited.length >= this.bytes.length) this.moveTo(inherited);
    else this.grow();
  }

  add(whole: string): Piece {
    const text = whole.length > Size.Text ? `${whole.slice(0, Size.Text - 4)}...${whole.slice(-1)}` : whole;
    const piece = this.size + 4;
    if (piece + Size.Piece > this.bytes.length) this.grow();
    const { written } = encoder.encodeInto(text, this.bytes.subarray(piece));
    this.view.setInt32(piece - 4, written, true);
    this.size = piece + written;
    return piece;
  }

  /** For text that is likely to come up again. */
  share(text: string): Piece {
    const piece = this.shared.get(text) ?? this.add(text);
    this.shared.set(text, piece);
    return piece;
  }

  lengthOf(piece: Piece): number {
    return this.view.getInt32(piece - 4, true);
  }

  /** The queue must be empty. */
  write(piece: Piece, out: ChunkWriter): void {
    out.reserve(Size.Piece);
    out.at = this.copy(piece, out.bytes, out.base, out.at);
  }

  /** Whether another `join` and another line fit. */
  get hasRoom(): boolean {
    return this.queued <= Size.Queue - 3 && this.scratchSize <= Size.Scratch - Size.Piece;
  }

  /** A piece for the queue, with the text that a long and a short piece have now. */
  join(first: Piece, second: Piece): Piece {
    const { bytes, base } = this;
    const piece = this.scratchSize + 4;
    this.scratchSize = this.copy(second, bytes, base, this.copy(first, bytes, base, piece));
    this.view.setInt32(piece - 4, this.scratchSize - piece, true);
    return piece;
  }

  queueLine(first: Piece, second: Piece, third: Piece): void {
    const { queue, queued } = this;
    queue[queued] = first;
    queue[queued + 1] = second;
    queue[queued + 2] = third;
    this.queued = queued + 3;
  }

  writeQueue(out: ChunkWriter): void {
    const { copier, queue, queued } = this;
    for (let done = 0; done < queued; ) {
      if (copier) {
        out.reserve(Size.Piece);
        const list = queue.byteOffset + 4 * done;
        const limit = out.base + out.limit - Size.Piece;
        out.at = copier.copyAll(this.base, list, queued - done, out.base + out.at, limit) - out.base;
        done += queue[done];
      } else this.write(queue[done++], out);
    }
    this.queued = 0;
    this.scratchSize = 0;
  }

  private copy(piece: Piece, to: Uint8Array, toBase: number, at: number): number {
    if (this.copier) return this.copier.copy(this.base + piece, toBase + at) - toBase;
    const length = this.lengthOf(piece);
    to.set(this.bytes.subarray(piece, piece + length), at);
    return at + length;
  }

  private grow(): void {
    const length = 4 * this.bytes.length;
    this.moveTo(this.arena?.allocate<Uint8Array>(Uint8Array, length) ?? new Uint8Array(length));
  }

  private moveTo(bytes: Uint8Array): void {
    bytes.set(this.bytes.subarray(0, this.size));
    if (this.arena) memories.set(this.arena, bytes);
    this.bytes = bytes;
    this.base = bytes.byteOffset;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }
}

/** For text that does not come again. */
export function writeText(text: string, out: ChunkWriter): void {
  out.write(encoder.encode(text));
}

/** A piece for each site, made when it is first needed. */
export class SitePieces {
  private pieces = new Int32Array(1024);

  constructor(
    private readonly pool: PiecePool,
    private readonly textOf: (site: Site) => string,
  ) {}

  of(site: Site): Piece {
    return site < this.pieces.length && this.pieces[site] !== 0 ? this.pieces[site] : this.make(site);
  }

  private make(site: Site): Piece {
    if (site >= this.pieces.length) this.pieces = grown(this.pieces, 2 * site);
    this.pieces[site] = this.pool.add(this.textOf(site));
    return this.pieces[site];
  }
}
