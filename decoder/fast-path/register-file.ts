import type { Arena } from "../arena.js";
import { Real, Word } from "./registers.js";

/** The fast path's registers. They lie at fixed addresses, so an arena has room for one set. */
export class RegisterFile {
  readonly reals: Float64Array;
  readonly words: Int32Array;

  constructor(readonly arena: Arena) {
    this.reals = new Float64Array(arena.origin.buffer, 0, Real.Count);
    this.words = new Int32Array(this.reals.buffer, 8 * Real.Count, Word.Count);
  }

  /** A copy of `column` in the arena with room for `length` values, whose address is kept in a register. */
  grown<T extends Uint8Array | Int32Array | Float64Array>(column: T, length: number, address: Word): T {
    const larger = this.arena.grown(column, length);
    this.words[address] = larger.byteOffset;
    return larger;
  }
}
