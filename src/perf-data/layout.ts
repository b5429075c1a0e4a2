/// <reference path="./buffer-layout.d.ts" />
import * as layouts from "buffer-layout";

/** A C struct. Unlike the package's own class, its type follows from its fields. */
export interface Struct<T> {
  readonly span: number;
  decode(bytes: Buffer, offset?: number): T;
  /** Writes the fields that are given and leaves the bytes of the others alone. */
  encode(value: Partial<T>, bytes: Buffer, offset?: number): number;
}

type Fields<T> = { [Name in keyof T]: Field<T[Name]> };

interface Field<T> {
  decode(bytes: Buffer, offset?: number): T;
}

class BigUint64 extends layouts.Layout<bigint> {
  override decode(bytes: Buffer, offset = 0): bigint {
    return bytes.readBigUInt64LE(offset);
  }

  override encode(value: bigint, bytes: Buffer, offset = 0): number {
    bytes.writeBigUInt64LE(BigInt.asUintN(64, value), offset);
    return this.span;
  }
}

/** The bitwise operators give a negative number for a mask with its top bit set. */
class Uint32 extends layouts.Layout<number> {
  override decode(bytes: Buffer, offset = 0): number {
    return bytes.readUInt32LE(offset);
  }

  override encode(value: number, bytes: Buffer, offset = 0): number {
    bytes.writeUInt32LE(value < 0 ? value >>> 0 : value, offset);
    return this.span;
  }
}

export const u16: Field<number> = layouts.u16();
export const u32: Field<number> = new Uint32(4);
export const s32: Field<number> = layouts.s32();
/** A 64-bit size, count or file offset, which a double holds exactly in any sound file. */
export const size64: Field<number> = layouts.nu64();
export const u64: Field<bigint> = new BigUint64(8);

export function struct<T>(fields: Fields<T>): Struct<T> {
  const named = Object.entries(fields).map(([name, field]) => (field as layouts.Layout<unknown>).replicate(name));
  return layouts.struct<T>(named);
}

/** The same memory as a Buffer, which a structured clone turns into a bare Uint8Array. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Bounds a name in a string table that has lost its NULs. */
const MAX_STRING_BYTES = 1 << 16;

/** The text from `start` to the first NUL, or to `end` if there is none. */
export function cString(bytes: Buffer, start: number, end = start + MAX_STRING_BYTES): string {
  if (start >= end || start >= bytes.length) return "";
  // A native search, since most names are read before a loop here would be compiled.
  const field = new Uint8Array(bytes.buffer, bytes.byteOffset + start, Math.min(end, bytes.length) - start);
  const length = field.indexOf(0);
  return bytes.toString("utf8", start, start + (length < 0 ? field.length : length));
}

/** Reads a 64-bit size or offset without making a BigInt. */
export function readSize64(view: DataView, at: number, littleEndian = true): number {
  const first = view.getUint32(at, littleEndian);
  const second = view.getUint32(at + 4, littleEndian);
  if (littleEndian && second === 0) return first;
  return littleEndian ? first + second * 2 ** 32 : second + first * 2 ** 32;
}

export function alignUp(size: number, alignment: number): number {
  return Math.ceil(size / alignment) * alignment;
}

/** With a NUL, and up to a multiple of 8 bytes. */
export function paddedText(text: string): Uint8Array {
  const bytes = Buffer.from(text);
  return Buffer.concat([bytes], (bytes.length | 7) + 1);
}

export function u32s(...values: number[]): Uint8Array {
  return new Uint8Array(Uint32Array.from(values).buffer);
}

export function u64s(...values: (number | bigint | readonly bigint[])[]): Uint8Array {
  return new Uint8Array(BigUint64Array.from(values.flat(), BigInt).buffer);
}
