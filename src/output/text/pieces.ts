import { grown } from "../../../decoder/memory/columns.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { type FragmentPool, writeText } from "./fragments.js";

/** A fragment or, below 0, a text that is too long for one. It is never 0. */
export type Piece = number;

const EMPTY: Piece = -1;
/** Well within what a pool keeps whole. */
const MAX_FRAGMENT_LENGTH = 8192;

/** Fragments for text that must not be cut, however long: JSON, and the many lines of inlined frames. */
export class Pieces {
  private readonly long = [""];
  private readonly shared = new Map<string, Piece>();

  constructor(private readonly pool: FragmentPool) {}

  add(text: string): Piece {
    if (text === "") return EMPTY;
    return text.length <= MAX_FRAGMENT_LENGTH ? this.pool.add(text) : -this.long.push(text);
  }

  /** For text that is likely to come up again. */
  share(text: string): Piece {
    const piece = this.shared.get(text) ?? this.add(text);
    this.shared.set(text, piece);
    return piece;
  }

  write(piece: Piece, out: ChunkWriter): void {
    if (piece > 0) this.pool.write(piece, out);
    else if (piece !== EMPTY) writeText(this.long[-piece - 1], out);
  }
}

/** A piece for each of some small numbers, such as sites, made when it is first written. */
export class NumberedPieces {
  private made = new Int32Array(0);

  constructor(
    private readonly pieces: Pieces,
    private readonly textOf: (number: number) => string,
  ) {}

  write(number: number, out: ChunkWriter): void {
    if (number >= this.made.length) this.made = grown(this.made, 2 * number + 1);
    if (this.made[number] === 0) this.made[number] = this.pieces.add(this.textOf(number));
    this.pieces.write(this.made[number], out);
  }
}
