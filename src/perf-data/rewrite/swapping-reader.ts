import { FieldReader } from "../field-reader.js";

/** Turns each big-endian number little-endian, in place, as it is read. A parser that uses it is thus a converter. */
export class SwappingReader extends FieldReader {
  /** Where each list of words came from. */
  readonly origins = new Map<BigUint64Array, number>();

  u16(): number {
    this.ahead(2).reverse();
    return this.skip(2) ? this.bytes.readUInt16LE(this.at - 2) : 0;
  }

  override u32(): number {
    this.ahead(4).reverse();
    return super.u32();
  }

  override u64(): bigint {
    this.ahead(8).reverse();
    return super.u64();
  }

  override size64(): number {
    return Number(this.u64());
  }

  override words(count: number): BigUint64Array {
    const { at } = this;
    this.ahead(8 * count).swap64();
    const words = super.words(count);
    this.origins.set(words, at);
    return words;
  }

  /** Converts a run of fields. In `shape`, 2, 4 and 8 are widths in bytes, `s` is a string, and `*` all words left. */
  convert(shape: string): void {
    for (const field of shape) {
      if (field === "2") this.u16();
      else if (field === "4") this.u32();
      else if (field === "8") this.u64();
      else if (field === "s") this.string();
      else this.words(this.left >> 3);
    }
  }

  /** Converts a 32-bit count and then as many runs. */
  convertList(shape: string): void {
    this.list(this.u32(), () => this.convert(shape));
  }

  private ahead(size: number): Buffer {
    return this.bytes.subarray(this.at, size <= this.left ? this.at + size : this.at);
  }
}

/**
 * Big-endian compilers fill a word of bit fields from the top. `widths` lists the first fields; the rest have one bit.
 */
export function convertBitFields(bytes: Buffer, at: number, widths: readonly number[]): void {
  const word = bytes.readBigUInt64LE(at);
  let converted = 0n;
  for (let index = 0, shift = 0; shift < 64; index++) {
    const width = widths[index] ?? 1;
    converted |= BigInt.asUintN(width, word >> BigInt(64 - shift - width)) << BigInt(shift);
    shift += width;
  }
  bytes.writeBigUInt64LE(converted, at);
}
