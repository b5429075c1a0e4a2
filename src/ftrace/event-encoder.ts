import { ItraceError } from "../base/errors.js";
import { type DefinedField, type EventDefinition, fixedSizeOf } from "./event-definition.js";

/** An integer, a string, or the frames of a stack, innermost first. */
export type FieldInput = number | bigint | boolean | string | ArrayLike<number | bigint>;

/** Half of what a perf record can hold, which leaves room for the rest of the sample. */
const MAX_PAYLOAD = 32_768;
const utf8 = new TextEncoder();

/** Lays values out as the kernel does, little-endian. */
export class EventEncoder {
  private readonly bytes = new Uint8Array(MAX_PAYLOAD + 8);
  readonly view = new DataView(this.bytes.buffer);
  private readonly fixedSize: number;
  /** Each dynamic field gets an equal share of the room, and is cut to it. */
  private readonly share: number;
  private readonly hasOnlyIntegers: boolean;
  private end = 0;
  private nextField = 0;

  constructor(
    readonly definition: EventDefinition,
    /** The `config` of the event's attr. */
    readonly id: number,
  ) {
    this.fixedSize = fixedSizeOf(definition);
    this.hasOnlyIntegers = definition.fields.every((field) => field.kind === "integer");
    const dynamicCount = definition.fields.filter((field) => field.location === "dynamic").length;
    this.share = Math.floor((MAX_PAYLOAD - this.fixedSize) / Math.max(1, dynamicCount));
  }

  /** With the padding that makes it end on an 8-byte boundary after the 4-byte size of PERF_SAMPLE_RAW. */
  get size(): number {
    return ((this.end + 11) & ~7) - 4;
  }

  /** It is overwritten by the next. */
  get payload(): Uint8Array {
    return this.bytes.subarray(0, this.size);
  }

  /** The payload for one value per field, in their order. */
  encode(tid: number, values: readonly FieldInput[]): Uint8Array {
    this.start(tid);
    for (const index of this.definition.fields.keys()) this.add(values[index]);
    return this.payload;
  }

  /** Begins a payload, to which the value of each field is then added in their order. */
  start(tid: number): void {
    if (!this.hasOnlyIntegers) this.bytes.fill(0, 0, this.end);
    this.end = this.fixedSize;
    this.nextField = 0;
    this.view.setUint16(0, this.id, true);
    this.view.setInt32(4, tid, true);
  }

  add(value: FieldInput | undefined): void {
    this.writeField(this.definition.fields[this.nextField++], value);
  }

  /** As `add`, without a bigint. */
  addAddress(low: number, high: number): void {
    const { offset } = this.definition.fields[this.nextField++];
    this.view.setInt32(offset, low, true);
    this.view.setInt32(offset + 4, high, true);
  }

  /** As `add`, from the low and the high half of each frame. */
  addStack(halves: Int32Array): void {
    const start = this.end + 8;
    const count = this.claimStack(this.definition.fields[this.nextField++], halves.length / 2);
    for (let index = 0; index < 2 * count; index++) this.view.setInt32(start + 4 * index, halves[index], true);
  }

  private writeField(field: DefinedField, value: FieldInput | undefined): void {
    if (field.kind === "integer") {
      this.writeInteger(field, field.offset, value);
    } else if (field.kind === "string") {
      if (typeof value !== "string") throw this.mismatch(field, "a string");
      if (field.location === "fixed") this.writeString(field.offset, field.size, value);
      else this.claim(field, this.writeString(this.end, this.share, value));
    } else {
      if (typeof value !== "object" || typeof value?.length !== "number") throw this.mismatch(field, "an array");
      this.writeStack(field, value);
    }
  }

  /** Fills the whole slot. Readers take only the field's size, from its start. */
  private writeInteger(field: DefinedField, offset: number, value: FieldInput | undefined): void {
    if (typeof value === "bigint") {
      this.view.setBigUint64(offset, value, true);
      return;
    }
    const number = typeof value === "boolean" ? Number(value) : value;
    if (typeof number !== "number" || !Number.isInteger(number)) throw this.mismatch(field, "an integer");
    this.view.setUint32(offset, number, true);
    this.view.setUint32(offset + 4, Math.floor(number / 2 ** 32), true);
  }

  /** Returns the length with the NUL, which is there already. */
  private writeString(offset: number, room: number, text: string): number {
    return utf8.encodeInto(text, this.bytes.subarray(offset, offset + room - 1)).written + 1;
  }

  private writeStack(field: DefinedField, frames: ArrayLike<number | bigint>): void {
    const start = this.end;
    const count = this.claimStack(field, frames.length);
    for (let index = 0; index < count; index++) this.writeInteger(field, start + 8 * (index + 1), frames[index]);
  }

  /** Writes the number of frames that there is room for, and returns it. */
  private claimStack(field: DefinedField, frames: number): number {
    const count = Math.min(frames, (this.share >> 3) - 1);
    this.writeInteger(field, this.end, count);
    this.claim(field, 8 * (count + 1));
    return count;
  }

  private claim(field: DefinedField, length: number): void {
    this.view.setUint32(field.offset, (length << 16) | this.end, true);
    this.end += length;
  }

  private mismatch(field: DefinedField, expected: string): ItraceError {
    const { system, name } = this.definition;
    return new ItraceError("USAGE", `the field ${field.name} of ${system}:${name} needs ${expected}`);
  }
}
