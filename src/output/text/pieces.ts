import type { Arena } from "../../../decoder/arena.js";
import { grown } from "../../../decoder/columns.js";
import type { Site } from "../../../decoder/sites.js";
import type { ChunkWriter } from "../chunk-writer.js";

/** Text that is encoded once and copied many times: its offset in a `PiecePool`. It is never 0. */
export type Piece = number;

/** Longer text is cut. */
const MAX_TEXT_LENGTH = 16384;
/** In bytes, with all that a copy may touch beyond it. */
export const LONGEST_PIECE = 3 * MAX_TEXT_LENGTH + 256;

const encoder = new TextEncoder();

/** Holds each piece after its length, in the arena of the chunks that it is copied to. */
export class PiecePool {
  bytes: Uint8Array = new Uint8Array(0);
  /** The address of `bytes` in the arena. */
  base = 0;
  /** That of moves.as.ts, where there is WebAssembly. */
  copy: ((piece: number, to: number) => number) | undefined;
  private view = new DataView(this.bytes.buffer);
  private size = 0;
  private readonly shared = new Map<string, Piece>();

  constructor(private readonly arena: Arena) {}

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
    let piece = this.shared.get(text);
    if (piece === undefined) {
      piece = this.add(text);
      this.shared.set(text, piece);
    }
    return piece;
  }

  lengthOf(piece: Piece): number {
    return this.view.getInt32(piece - 4, true);
  }

  write(piece: Piece, out: ChunkWriter): void {
    out.reserve(LONGEST_PIECE);
    if (this.copy) out.at = this.copy(this.base + piece, out.base + out.at) - out.base;
    else out.write(this.bytes.subarray(piece, piece + this.lengthOf(piece)));
  }

  private grow(): void {
    const bytes = this.arena.grown(this.bytes, Math.max(4 * this.bytes.length, 8 * LONGEST_PIECE));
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
