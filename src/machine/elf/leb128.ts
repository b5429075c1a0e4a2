const MAX_BYTES = 10;

/** Reads the numbers of DWARF that take as many bytes as they need, seven bits to a byte. */
export abstract class Leb128Reader {
  abstract readonly position: number;

  abstract byte(): number;

  /** What becomes of a number that is too long to be one. */
  protected abstract endless(): number;

  unsigned(): number {
    const first = this.byte();
    if (first < 0x80) return first;
    let value = first & 0x7f;
    for (let count = 1, scale = 0x80; count < MAX_BYTES; count++, scale *= 0x80) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    return this.endless();
  }

  signed(): number {
    const start = this.position;
    const value = this.unsigned();
    const range = 128 ** (this.position - start);
    return 2 * value >= range ? value - range : value;
  }
}
