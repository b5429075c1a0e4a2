import type { EventField } from "./event-format.js";

/** Integers of 8 bytes are bigints and smaller ones numbers. A field that its payload is too short for is null. */
export type FieldValue = number | bigint | string | (number | bigint)[] | null;

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** The text before the first NUL. */
export function cString(bytes: Uint8Array): string {
  const end = bytes.indexOf(0);
  return utf8.decode(end < 0 ? bytes : bytes.subarray(0, end));
}

/** The raw data of one trace event, or a part of it. A read past the end gives undefined. */
export class Payload {
  private readonly view: DataView;

  constructor(
    readonly bytes: Uint8Array,
    readonly littleEndian: boolean,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  unsigned(offset: number, size: number): bigint | undefined {
    if (offset + size > this.bytes.length) return undefined;
    if (size === 8) return this.view.getBigUint64(offset, this.littleEndian);
    if (size === 4) return BigInt(this.view.getUint32(offset, this.littleEndian));
    if (size === 2) return BigInt(this.view.getUint16(offset, this.littleEndian));
    return size === 1 ? BigInt(this.bytes[offset]) : undefined;
  }

  /** All the whole elements, unsigned. */
  elements(size: number): bigint[] {
    const length = Math.floor(this.bytes.length / size);
    return Array.from({ length }, (_, index) => this.unsigned(index * size, size) ?? 0n);
  }

  /** The data of a field, wherever it lies. */
  dataOf(field: EventField): Payload | undefined {
    if (field.location === "fixed") {
      if (field.offset > this.bytes.length) return undefined;
      // The kernel records only the used part of some trailing arrays.
      return this.part(field.offset, field.size || this.bytes.length);
    }
    // Synthetic events declare 8 bytes here, but fill only the first 4.
    const place = this.unsigned(field.offset, 4);
    if (place === undefined) return undefined;
    const start = Number(place & 0xffffn) + (field.location === "relative" ? field.offset + field.size : 0);
    const length = Number(place >> 16n);
    return start + length <= this.bytes.length ? this.part(start, length) : undefined;
  }

  /** The frames of a stack field, innermost first. They follow their count, and end early at a zero. */
  stackOf(field: EventField): bigint[] | undefined {
    const [count, ...frames] = this.dataOf(field)?.elements(field.elementSize) ?? [];
    if (count === undefined) return undefined;
    const end = frames.indexOf(0n);
    return frames.slice(0, Math.min(Number(count), end < 0 ? frames.length : end));
  }

  decode(field: EventField): FieldValue {
    if (field.kind === "stack") return this.stackOf(field) ?? null;
    if (field.kind === "integer") {
      const value = this.unsigned(field.offset, field.size);
      return value === undefined ? null : typedInteger(value, field);
    }
    const data = this.dataOf(field);
    if (!data) return null;
    if (field.kind === "string") return cString(data.bytes);
    return data.elements(field.elementSize).map((value) => typedInteger(value, field));
  }

  private part(start: number, length: number): Payload {
    return new Payload(this.bytes.subarray(start, start + length), this.littleEndian);
  }
}

function typedInteger(bits: bigint, { signed, elementSize }: EventField): number | bigint {
  const value = signed ? BigInt.asIntN(elementSize * 8, bits) : bits;
  return elementSize === 8 ? value : Number(value);
}
