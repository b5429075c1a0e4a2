// The columns of one row group. Each takes the values of a page in a typed array, and keeps its encoded pages.

import { PbfWriter } from "pbf";
import { grown } from "../../../../decoder/memory/columns.js";
import { append } from "../varint.js";
import { widthOf, writeBits, writeDeltas, writeRuns } from "./encodings.js";
import { type Struct, writeStruct } from "./thrift.js";

/** A page of all columns stays in the processor's cache. */
export const PAGE_ROWS = 8192;
const NO_TEXT = -1;

export const enum ValueType {
  Boolean = 0,
  Int32 = 1,
  Int64 = 2,
  Bytes = 6,
}

export const enum Encoding {
  Plain = 0,
  Runs = 3,
  Deltas = 5,
  Dictionary = 8,
}

const enum PageType {
  Data = 0,
  Dictionary = 2,
}

/** What the footer says of one column of a row group. */
export interface ColumnSummary {
  readonly encoding: Encoding;
  /** The dictionary comes first. 0 without one. */
  readonly dictionaryBytes: number;
  readonly dataBytes: number;
  readonly range?: readonly [least: bigint, most: bigint];
}

export abstract class Column {
  abstract readonly type: ValueType;
  readonly isOptional: boolean = false;
  protected abstract readonly encoding: Encoding;
  private readonly pages = new PbfWriter();
  private readonly page = new PbfWriter();

  /** Encodes the first `rows` of the values. */
  endPage(rows: number): void {
    this.page.pos = 0;
    this.encode(this.page, rows);
    const details = { 1: rows, 2: this.encoding, 3: Encoding.Runs, 4: Encoding.Runs };
    writePage(this.pages, { 1: PageType.Data, 5: details }, this.page);
  }

  finish(write: (bytes: Uint8Array) => void): ColumnSummary {
    const bytes = this.pages.finish();
    write(bytes);
    return { encoding: this.encoding, dictionaryBytes: 0, dataBytes: bytes.length };
  }

  protected abstract encode(page: PbfWriter, rows: number): void;
}

export class FlagColumn extends Column {
  readonly type = ValueType.Boolean;
  readonly values = new Int32Array(PAGE_ROWS);
  protected readonly encoding = Encoding.Plain;

  protected encode(page: PbfWriter, rows: number): void {
    writeBits(page, this.values.subarray(0, rows));
  }
}

export class IntegerColumn extends Column {
  readonly values = new Float64Array(PAGE_ROWS);
  protected readonly encoding = Encoding.Deltas;
  private least = Number.POSITIVE_INFINITY;
  private most = Number.NEGATIVE_INFINITY;

  /** `base` is added to each value. */
  constructor(
    readonly type: ValueType.Int32 | ValueType.Int64,
    private readonly base = 0n,
  ) {
    super();
  }

  override finish(write: (bytes: Uint8Array) => void): ColumnSummary {
    return { ...super.finish(write), range: [this.base + BigInt(this.least), this.base + BigInt(this.most)] };
  }

  protected encode(page: PbfWriter, rows: number): void {
    const { values } = this;
    let { least, most } = this;
    for (let row = 0; row < rows; row++) {
      if (values[row] < least) least = values[row];
      if (values[row] > most) most = values[row];
    }
    this.least = least;
    this.most = most;
    writeDeltas(page, values.subarray(0, rows), this.base);
  }
}

export class TextColumn extends Column {
  readonly type = ValueType.Bytes;
  /** Numbers for `textOf`, or `NO_TEXT` in an optional column. */
  readonly values = new Int32Array(PAGE_ROWS);
  protected readonly encoding = Encoding.Dictionary;
  private readonly dictionary = new Map<string, number>();
  /** For each number, one more than the place of its text in the dictionary, or 0. */
  private places = new Int32Array(0);

  constructor(
    private readonly textOf: (number: number) => string,
    override readonly isOptional = false,
  ) {
    super();
  }

  override finish(write: (bytes: Uint8Array) => void): ColumnSummary {
    const texts = new PbfWriter();
    for (const text of this.dictionary.keys()) writeSized(texts, () => append(texts, Buffer.from(text)));
    const page = new PbfWriter();
    writePage(page, { 1: PageType.Dictionary, 7: { 1: this.dictionary.size, 2: Encoding.Plain } }, texts);
    const bytes = page.finish();
    write(bytes);
    return { ...super.finish(write), dictionaryBytes: bytes.length };
  }

  protected encode(page: PbfWriter, rows: number): void {
    const { values } = this;
    if (this.isOptional) writeSized(page, () => writeRuns(page, presenceOf(values, rows), 1));
    let count = 0;
    for (let row = 0; row < rows; row++) {
      const number = values[row];
      if (number === NO_TEXT) continue;
      if (number >= this.places.length || this.places[number] === 0) this.learn(number);
      values[count++] = this.places[number] - 1;
    }
    const width = widthOf(Math.max(1, this.dictionary.size - 1));
    page.writeVarint(width);
    writeRuns(page, values.subarray(0, count), width);
  }

  private learn(number: number): void {
    if (number >= this.places.length) this.places = grown(this.places, 2 * number + 1);
    const text = this.textOf(number);
    const place = this.dictionary.get(text) ?? this.dictionary.size;
    this.dictionary.set(text, place);
    this.places[number] = place + 1;
  }
}

const presence = new Int32Array(PAGE_ROWS);

function presenceOf(values: Int32Array, rows: number): Int32Array {
  for (let row = 0; row < rows; row++) presence[row] = values[row] === NO_TEXT ? 0 : 1;
  return presence.subarray(0, rows);
}

/** Puts four bytes with its size before what `write` adds. */
function writeSized(writer: PbfWriter, write: () => void): void {
  const sizeAt = writer.pos;
  writer.writeFixed32(0);
  write();
  const end = writer.pos;
  writer.pos = sizeAt;
  writer.writeFixed32(end - sizeAt - 4);
  writer.pos = end;
}

/** Pages are not compressed: Node has no Snappy, which alone all readers take. */
function writePage(writer: PbfWriter, header: Struct, { buf, pos }: PbfWriter): void {
  writeStruct(writer, { ...header, 2: pos, 3: pos });
  append(writer, buf.subarray(0, pos));
}
