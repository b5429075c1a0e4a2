// The end of a Parquet file. The numbers of the fields are those of the format's `parquet.thrift`.

import { PbfWriter } from "pbf";
import type { Unit } from "../../amounts.js";
import { append } from "../varint.js";
import { type Column, type ColumnSummary, Encoding, ValueType } from "./columns.js";
import type { GroupSummary } from "./row-group.js";
import { EncodedStruct, type Struct, writeStruct } from "./thrift.js";

export const MAGIC = Buffer.from("PAR1");
const VERSION = 2;
const UNCOMPRESSED = 0;
const UTF8 = 0;

const enum Repetition {
  Required,
  Optional,
}

/** Lists the row groups, which follow each other from the start of the file. It keeps about 1 kB for each. */
export class Footer {
  private readonly columns: readonly [string, Column][];
  private readonly groups: EncodedStruct[] = [];
  private offset = MAGIC.length;
  private rows = 0;

  constructor(columns: Readonly<Record<string, Column>>) {
    this.columns = Object.entries(columns);
  }

  add({ rows, columns }: GroupSummary): void {
    const start = this.offset;
    const chunks = columns.map((summary, index) => this.addChunk(this.columns[index], summary, rows));
    const size = BigInt(this.offset - start);
    this.groups.push(new EncodedStruct({ 1: chunks, 2: size, 3: BigInt(rows), 5: BigInt(start), 6: size }));
    this.rows += rows;
  }

  encode(unit: Unit): Uint8Array {
    const { columns } = this;
    const writer = new PbfWriter();
    writeStruct(writer, {
      1: VERSION,
      2: [{ 4: "calls", 5: columns.length }, ...columns.map(schemaOf)],
      3: BigInt(this.rows),
      4: this.groups,
      5: [{ 1: "unit", 2: unit }],
      6: "itrace",
      // Readers trust the statistics only of columns that are said to have the order of their type.
      7: columns.map(() => ({ 1: {} })),
    });
    writer.writeFixed32(writer.pos);
    append(writer, MAGIC);
    return writer.finish();
  }

  private addChunk([name, { type }]: [string, Column], summary: ColumnSummary, rows: number): Struct {
    const { encoding, dictionaryBytes, dataBytes, range } = summary;
    const start = BigInt(this.offset);
    const size = BigInt(dictionaryBytes + dataBytes);
    this.offset += dictionaryBytes + dataBytes;
    const metadata = {
      1: type,
      2: dictionaryBytes > 0 ? [Encoding.Plain, Encoding.Runs, encoding] : [encoding],
      3: [name],
      4: UNCOMPRESSED,
      5: BigInt(rows),
      6: size,
      7: size,
      9: start + BigInt(dictionaryBytes),
      11: dictionaryBytes > 0 ? start : undefined,
      12: range && { 3: 0n, 5: bytesOf(range[1], type), 6: bytesOf(range[0], type) },
    };
    return { 2: start, 3: metadata };
  }
}

function schemaOf([name, { type, isOptional }]: [string, Column]): Struct {
  const repetition = isOptional ? Repetition.Optional : Repetition.Required;
  return { 1: type, 3: repetition, 4: name, 6: type === ValueType.Bytes ? UTF8 : undefined };
}

function bytesOf(value: bigint, type: ValueType): Uint8Array {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64LE(value);
  return type === ValueType.Int32 ? bytes.subarray(0, 4) : bytes;
}
