// Thrift's compact protocol, as far as Parquet's headers and footer need it.

import { PbfWriter } from "pbf";
import { append, signedVarintOf } from "../varint.js";

/** Values by field number. A number is an i32, a bigint an i64, and bytes are binary. */
export interface Struct {
  readonly [field: number]: Value | undefined;
}

type Value = number | bigint | string | Uint8Array | readonly Value[] | Struct | EncodedStruct;

const enum Type {
  Stop = 0,
  I32 = 5,
  I64 = 6,
  Binary = 8,
  List = 9,
  Struct = 12,
}

/** A longer list has its length after the byte for its type. */
const LONG_LIST = 15;

/** A struct as its bytes, which take far less memory than its objects. */
export class EncodedStruct {
  readonly bytes: Uint8Array;

  constructor(struct: Struct) {
    const writer = new PbfWriter();
    writeStruct(writer, struct);
    this.bytes = writer.finish().slice();
  }
}

/** Each field number must be within 15 of the one before it. */
export function writeStruct(writer: PbfWriter, struct: Struct): void {
  let previous = 0;
  for (const [key, value] of Object.entries(struct)) {
    if (value === undefined) continue;
    append(writer, [((Number(key) - previous) << 4) | typeOf(value)]);
    writeValue(writer, value);
    previous = Number(key);
  }
  writer.writeVarint(Type.Stop);
}

function writeValue(writer: PbfWriter, value: Value): void {
  if (typeof value === "number") writer.writeSVarint(value);
  else if (typeof value === "bigint") append(writer, signedVarintOf(value));
  else if (typeof value === "string") writer.writeString(value);
  else if (value instanceof Uint8Array) writer.writeBytes(value);
  else if (value instanceof EncodedStruct) append(writer, value.bytes);
  else if (Array.isArray(value)) writeList(writer, value);
  else writeStruct(writer, value);
}

function writeList(writer: PbfWriter, items: readonly Value[]): void {
  append(writer, [(Math.min(items.length, LONG_LIST) << 4) | typeOf(items[0] ?? {})]);
  if (items.length >= LONG_LIST) writer.writeVarint(items.length);
  for (const item of items) writeValue(writer, item);
}

function typeOf(value: Value): Type {
  if (typeof value === "number") return Type.I32;
  if (typeof value === "bigint") return Type.I64;
  if (typeof value === "string" || value instanceof Uint8Array) return Type.Binary;
  return Array.isArray(value) ? Type.List : Type.Struct;
}
