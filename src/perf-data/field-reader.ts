import { cString } from "./layout.js";

/**
 * Reads fields one after another, for layouts that depend on their own content. Past the end it gives zeros and sets
 * `failed`, so that a parser checks once, when it is done, and no count can make it loop or allocate without bound.
 */
export class FieldReader {
  failed = false;

  constructor(
    protected readonly bytes: Buffer,
    public at = 0,
    private readonly end = bytes.length,
  ) {}

  get left(): number {
    return this.end - this.at;
  }

  /** Moves past `size` bytes and returns whether they were there. */
  skip(size: number): boolean {
    this.failed ||= size < 0 || size > this.left;
    this.at = this.failed ? this.end : this.at + size;
    return !this.failed;
  }

  u32(): number {
    return this.skip(4) ? this.bytes.readUInt32LE(this.at - 4) : 0;
  }

  s32(): number {
    return this.u32() | 0;
  }

  u64(): bigint {
    return this.skip(8) ? this.bytes.readBigUInt64LE(this.at - 8) : 0n;
  }

  size64(): number {
    return this.u32() + this.u32() * 2 ** 32;
  }

  copy(size: number): Uint8Array<ArrayBuffer> {
    return this.skip(size) ? new Uint8Array(this.bytes.subarray(this.at - size, this.at)) : new Uint8Array();
  }

  words(count: number): BigUint64Array {
    return new BigUint64Array(this.copy(8 * count).buffer);
  }

  /** Text that is padded with NULs to `size` bytes. */
  text(size: number): string {
    return this.skip(size) ? cString(this.bytes, this.at - size, this.at) : "";
  }

  /** Text with its padded size before it, as features hold it. */
  string(): string {
    return this.text(this.u32());
  }

  /** `readItem` must consume something. */
  list<T>(count: number, readItem: () => T): T[] {
    const items: T[] = [];
    while (items.length < count && !this.failed) items.push(readItem());
    return items;
  }
}
