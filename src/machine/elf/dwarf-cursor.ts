import { Leb128Reader } from "./leb128.js";

/** The DW_EH_PE encodings of a pointer: a format in the low four bits, and what it counts from in the next three. */
export const enum Encoding {
  Word = 0x00,
  Unsigned = 0x01,
  Unsigned16 = 0x02,
  Unsigned32 = 0x03,
  Unsigned64 = 0x04,
  Signed = 0x09,
  Signed16 = 0x0a,
  Signed32 = 0x0b,
  Signed64 = 0x0c,
  FromHere = 0x10,
  FromData = 0x30,
  Omitted = 0xff,
}

const FORMAT_MASK = 0x0f;
const BASE_MASK = 0x70;

/**
 * Reads the values of unwind tables. Past the end, or at an unknown encoding, it turns `failed` and gives zeros, so a
 * parser checks once, at its end. Addresses are numbers that count from `origin`, which keeps high ones exact.
 * Debug information has a reader of its own: it has no pointer encodings, and its damage is thrown and reported.
 */
export class DwarfCursor extends Leb128Reader {
  failed = false;

  /** `address` is that of the first byte. */
  constructor(
    private readonly bytes: Uint8Array,
    private readonly address: number,
    private readonly wordSize: number,
    private readonly origin: bigint,
    public position = 0,
    private readonly end = bytes.length,
  ) {
    super();
  }

  get hasMore(): boolean {
    return !this.failed && this.position < this.end;
  }

  /** The address of the next byte. */
  get here(): number {
    return this.address + this.position;
  }

  skip(count: number): void {
    this.take(count);
  }

  /** A cursor over the next `count` bytes, which this one passes. */
  split(count: number): DwarfCursor {
    const { position } = this;
    this.take(count);
    return new DwarfCursor(this.bytes, this.address, this.wordSize, this.origin, position, this.position);
  }

  /** A cursor over what this one has from an address on. */
  from(address: number): DwarfCursor {
    const position = address >= this.address ? Math.min(address - this.address, this.end) : this.end;
    return new DwarfCursor(this.bytes, this.address, this.wordSize, this.origin, position, this.end);
  }

  byte(): number {
    return this.take(1) ? this.bytes[this.position - 1] : 0;
  }

  string(): string {
    let text = "";
    for (let byte = this.byte(); byte !== 0; byte = this.byte()) text += String.fromCharCode(byte);
    return text;
  }

  /** A number in the format of an encoding, whatever it counts from. */
  value(encoding: number): number {
    switch (encoding & FORMAT_MASK) {
      case Encoding.Word:
        return this.value(this.wordSize === 8 ? Encoding.Signed64 : Encoding.Unsigned32);
      case Encoding.Unsigned:
        return this.unsigned();
      case Encoding.Signed:
        return this.signed();
      case Encoding.Unsigned16:
        return this.byte() | (this.byte() << 8);
      case Encoding.Signed16:
        return (this.value(Encoding.Unsigned16) << 16) >> 16;
      case Encoding.Unsigned32:
        return this.signed32() >>> 0;
      case Encoding.Signed32:
        return this.signed32();
      case Encoding.Unsigned64:
      case Encoding.Signed64:
        return (this.signed32() >>> 0) + this.signed32() * 2 ** 32;
      default:
        return this.fail();
    }
  }

  /** An address; undefined for a null pointer. */
  pointer(encoding: number): number | undefined {
    if (encoding === Encoding.Omitted) return undefined;
    const { here } = this;
    const value = this.value(encoding);
    if (value === 0) return undefined;
    if ((encoding & BASE_MASK) === Encoding.FromHere) return here + value;
    return (encoding & BASE_MASK) === 0 ? Number(BigInt(value) - this.origin) : this.fail();
  }

  protected endless(): 0 {
    return this.fail();
  }

  private signed32(): number {
    const { bytes, position: at } = this;
    return this.take(4) ? bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24) : 0;
  }

  private take(count: number): boolean {
    if (this.failed || count > this.end - this.position) this.fail();
    else this.position += count;
    return !this.failed;
  }

  private fail(): 0 {
    this.failed = true;
    return 0;
  }
}
