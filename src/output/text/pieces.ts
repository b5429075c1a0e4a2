import { grown } from "../../../decoder/columns.js";
import type { Site } from "../../../decoder/sites.js";
import type { ChunkWriter } from "../chunk-writer.js";

/** Text that is encoded once and copied many times: its offset in a `PiecePool`. It is never 0. */
export type Piece = number;

/** Longer text is cut, so that any line's pieces fit a chunk. */
const MAX_PIECE_LENGTH = 16384;
const MAX_BYTES_PER_UNIT = 3;
/** A copy may read this far past a piece. */
const OVERRUN = 32;
const GAP = 7;

const encoder = new TextEncoder();

/** Holds each piece after its length, so that both come from one cache line. */
export class PiecePool {
  bytes = new Uint8Array(1 << 18);
  view = new DataView(this.bytes.buffer);
  size = 0;
  private readonly shared = new Map<string, Piece>();

  add(whole: string): Piece {
    const text = whole.length > MAX_PIECE_LENGTH ? `${whole.slice(0, MAX_PIECE_LENGTH)}...${whole.slice(-1)}` : whole;
    const piece = this.size + GAP + 4;
    const needed = piece + MAX_BYTES_PER_UNIT * text.length + OVERRUN;
    if (needed > this.bytes.length) {
      this.bytes = grown(this.bytes, 2 * needed);
      this.view = new DataView(this.bytes.buffer);
    }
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
    out.reserve(this.lengthOf(piece) + 1);
    out.at = copyPiece(this.view, piece, out.view, out.at);
  }
}

/**
 * Returns the offset after the copy, and may scribble a little beyond it. Moving doubles is the widest copy that stays
 * in compiled code, and is several times as fast as a native call for so few bytes. Only a NaN could change on the way.
 * That needs a top byte of 0x7f or 0xff, which escaped UTF-8 lacks, and which the gap after each piece keeps away.
 */
export function copyPiece(pool: DataView, piece: Piece, out: DataView, at: number): number {
  const length = pool.getInt32(piece - 4, true);
  for (let done = 0; done < length; done += 32) {
    out.setFloat64(at + done, pool.getFloat64(piece + done, true), true);
    out.setFloat64(at + done + 8, pool.getFloat64(piece + done + 8, true), true);
    out.setFloat64(at + done + 16, pool.getFloat64(piece + done + 16, true), true);
    out.setFloat64(at + done + 24, pool.getFloat64(piece + done + 24, true), true);
  }
  return at + length;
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
