export type Integer = number | bigint;

/** A growing little-endian buffer. Values are cut to their field, and negative ones wrap. */
export class ByteWriter {
  length = 0;
  private buffer = Buffer.alloc(128);

  /** A view of what is written so far. */
  get bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  u8(...values: number[]) {
    for (const value of values) this.uint(1, value);
    return this;
  }

  u16(...values: number[]) {
    for (const value of values) this.uint(2, value);
    return this;
  }

  u32(...values: Integer[]) {
    for (const value of values) this.uint(4, value);
    return this;
  }

  u64(...values: Integer[]) {
    for (const value of values) this.uint(8, value);
    return this;
  }

  uint(size: number, value: Integer) {
    const at = this.reserve(size);
    const low = typeof value === "bigint" ? Number(BigInt.asUintN(32, value)) : value;
    const high = typeof value === "bigint" ? Number(BigInt.asUintN(32, value >> 32n)) : Math.floor(value / 2 ** 32);
    for (let i = 0; i < size; i++) this.buffer[at + i] = (i < 4 ? low : high) >>> (8 * (i & 3));
    return this;
  }

  raw(bytes: ArrayLike<number>) {
    const at = this.reserve(bytes.length);
    this.buffer.set(bytes, at);
    return this;
  }

  fill(count: number, byte = 0) {
    const at = this.reserve(count);
    this.buffer.fill(byte, at, at + count);
    return this;
  }

  align(multiple: number) {
    return this.fill((multiple - (this.length % multiple)) % multiple);
  }

  /** Text with a closing zero, padded with zeros to a multiple of `multiple` bytes. */
  text(text: string, multiple = 1) {
    const bytes = Buffer.from(text);
    return this.raw(bytes).fill(multiple - (bytes.length % multiple));
  }

  private reserve(count: number) {
    const at = this.length;
    this.length += count;
    if (this.length > this.buffer.length) {
      const larger = Buffer.alloc(Math.max(this.length, 2 * this.buffer.length));
      this.buffer.copy(larger, 0, 0, at);
      this.buffer = larger;
    }
    return at;
  }
}
