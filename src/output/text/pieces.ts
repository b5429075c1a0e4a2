import type { Arena } from "../../../decoder/arena.js";
import { grown } from "../../../decoder/columns.js";
import type { Site } from "../../../decoder/sites.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { bytes as kernelBytes } from "./lines.wasm.js";

/** Text that is encoded once and copied many times: its offset in a `PiecePool`. It is never 0. */
export type Piece = number;

/** The exports of lines.as.ts. */
export interface LineKernel {
  copy(piece: number, to: number): number;
  writeLines(block: number, first: number, end: number): number;
}

/** Longer text is cut. */
const MAX_TEXT_LENGTH = 16384;
/** In bytes, with all that a copy may touch beyond it. */
export const LONGEST_PIECE = 3 * MAX_TEXT_LENGTH + 256;

const encoder = new TextEncoder();
/** An arena frees nothing, so a new pool takes over the memory of the last one. */
const memories = new WeakMap<Arena, Uint8Array>();

/** Holds each piece after its length, in the arena of the chunks that it is copied to. */
export class PiecePool {
  bytes: Uint8Array = new Uint8Array(2 * LONGEST_PIECE);
  /** The address of `bytes` in the arena. */
  base = 0;
  /** Undefined without WebAssembly. */
  kernel: LineKernel | undefined;
  private view = new DataView(this.bytes.buffer);
  private size = 0;
  private arena: Arena | undefined;
  private readonly shared = new Map<string, Piece>();

  /** Call before anything is written. */
  attach({ arena }: ChunkWriter): void {
    if (arena === this.arena) return;
    this.arena = arena;
    this.kernel = arena.instantiate(kernelBytes);
    const inherited = memories.get(arena);
    if (inherited && inherited.length >= this.bytes.length) this.moveTo(inherited);
    else this.grow();
  }

  add(whole: string): Piece {
    const text = whole.length > MAX_TEXT_LENGTH ? `${whole.slice(0, MAX_TEXT_LENGTH - 4)}...${whole.slice(-1)}` : whole;
    const piece = this.size + 4;
    if (piece + LONGEST_PIECE > this.bytes.length) this.grow();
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

  write(piece: Piece, out: ChunkWriter): void {
    out.reserve(LONGEST_PIECE);
    if (this.kernel) out.at = this.kernel.copy(this.base + piece, out.base + out.at) - out.base;
    else out.write(this.bytes.subarray(piece, piece + this.lengthOf(piece)));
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
