import type { Arena } from "./arena.js";
import type { Column } from "./columns.js";

/** Where a WebAssembly module finds its arguments and its state: doubles, and then words of 32 bits. */
export class RegisterFile {
  readonly address: number;
  readonly doubles: Float64Array;
  readonly words: Int32Array;

  constructor(
    readonly arena: Arena,
    doubleCount: number,
    wordCount: number,
    { buffer, byteOffset } = arena.allocate<Uint8Array>(Uint8Array, 8 * doubleCount + 4 * wordCount),
  ) {
    this.address = byteOffset;
    this.doubles = new Float64Array(buffer, byteOffset, doubleCount);
    this.words = new Int32Array(buffer, byteOffset + 8 * doubleCount, wordCount);
  }

  /** A copy of `column` in the arena with room for `length` values, whose address is kept in a word. */
  grown<T extends Column>(column: T, length: number, word: number): T {
    const larger = this.arena.grown(column, length);
    this.words[word] = larger.byteOffset;
    return larger;
  }
}
