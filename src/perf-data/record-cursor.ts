import type { ByteSource } from "../base/byte-source.js";
import { type Damage, RecordSize, RecordType, type RecordView } from "./record.js";
import { isUsualType, payloadSizeOf, Resynchroniser } from "./resync.js";

const FIRST_READ = 16 * 1024;
const LARGEST_READ = 256 * 1024;
const MAX_DAMAGE_REPORTS = 1000;

/**
 * Walks the records between two offsets of a file. The cursor is itself the current record, and its buffer is reused:
 * whatever is wanted of a record must be copied before the next call of `next` or `seek`.
 */
export class RecordCursor implements RecordView {
  type = 0;
  misc = 0;
  size = 0;
  position = 0;
  at = 0;
  /** The bytes that follow an AUXTRACE or TRACING_DATA record, from `position + size`. They are never read here. */
  payloadSize = 0;
  readonly bytes = Buffer.allocUnsafeSlow(LARGEST_READ);
  readonly view = new DataView(this.bytes.buffer, this.bytes.byteOffset, LARGEST_READ);
  /** What has been skipped so far. It is kept across `seek`. */
  readonly damage: Damage[] = [];

  private following = 0;
  private end = 0;
  private bufferStart = 0;
  private bufferEnd = 0;
  private readSize = FIRST_READ;
  private resynchroniser: Resynchroniser | undefined;

  /** `littleEndian` applies to the framing alone. */
  constructor(
    private readonly source: ByteSource,
    start: number,
    end: number,
    private readonly littleEndian = true,
  ) {
    this.seek(start, end);
  }

  seek(start: number, end: number): void {
    this.following = start;
    this.end = Math.min(end, this.source.size);
    if (start < this.bufferStart || this.end < this.bufferEnd) this.bufferStart = this.bufferEnd = 0;
  }

  /** The usual record takes this short path alone. The buffer never reaches past `end`, which saves a check. */
  next(): boolean {
    const position = this.following;
    if (position + RecordSize.Header <= this.bufferEnd) {
      const at = (position - this.bufferStart) | 0;
      const type = this.view.getUint32(at, this.littleEndian);
      const size = this.view.getUint16(at + 6, this.littleEndian);
      if (size >= RecordSize.Header && position + size <= this.bufferEnd && isUsualType(type)) {
        this.enter(position, at, type, size);
        return true;
      }
    }
    return this.nextWithCare();
  }

  private enter(position: number, at: number, type: number, size: number): void {
    this.type = type;
    this.misc = this.view.getUint16(at + 4, this.littleEndian);
    this.size = size;
    this.position = position;
    this.at = at;
    this.payloadSize = 0;
    this.following = position + size;
    if (type >= RecordType.FirstUser) this.skipPayload();
  }

  private skipPayload(): void {
    const start = this.following;
    const stated = payloadSizeOf(this.type, this.size, this.view, this.at, this.littleEndian);
    if (stated <= this.end - start) this.payloadSize = stated;
    else {
      // Either the file is cut, or the size is wrong and more records follow the true end of the payload.
      this.payloadSize = this.resync().find(start, this.end) - start;
      this.report(this.position, `only ${this.payloadSize} of the ${stated} bytes of a record's trace data are there`);
    }
    this.following = start + this.payloadSize;
  }

  private nextWithCare(): boolean {
    while (this.following < this.end) {
      const position = this.following;
      const left = this.end - position;
      if (left < RecordSize.Header) {
        this.skipDamage(position, true);
        break;
      }
      const at = this.load(position, RecordSize.Header);
      const type = this.view.getUint32(at, this.littleEndian);
      const size = this.view.getUint16(at + 6, this.littleEndian);
      const fits = size >= RecordSize.Header && size <= left;
      if (fits && (isUsualType(type) || this.resync().leadsToUsualRecord(position, this.end))) {
        this.enter(position, this.load(position, size), type, size);
        return true;
      }
      this.skipDamage(position, isUsualType(type) && size > left);
    }
    return false;
  }

  /** Makes sure that a range is in the buffer, and says where. Reads start small after a jump, and grow from there. */
  private load(position: number, size: number): number {
    if (position + size > this.bufferEnd) {
      const jumped = this.bufferEnd === 0 || position > this.bufferEnd;
      this.readSize = jumped ? FIRST_READ : Math.min(2 * this.readSize, LARGEST_READ);
      const wanted = Math.min(Math.max(this.readSize, size), this.end - position);
      this.bufferStart = position;
      this.bufferEnd = position + this.source.read(this.bytes.subarray(0, wanted), position);
    }
    return (position - this.bufferStart) | 0;
  }

  private skipDamage(position: number, looksCut: boolean): void {
    this.following = this.resync().find(position + 1, this.end);
    const count = this.following - position;
    if (this.following < this.end) this.report(position, `a record is corrupt; skipped ${count} bytes`);
    else if (looksCut) this.report(position, `the last record is cut short after ${count} bytes`);
    else this.report(position, `the last ${count} bytes of the data are not records`);
  }

  private report(offset: number, message: string): void {
    if (this.damage.length < MAX_DAMAGE_REPORTS) this.damage.push({ offset, message });
    else if (this.damage.length === MAX_DAMAGE_REPORTS) {
      this.damage.push({ offset, message: "there is more damage from here on, which is not listed" });
    }
  }

  private resync(): Resynchroniser {
    this.resynchroniser ??= new Resynchroniser(this.source, this.littleEndian);
    return this.resynchroniser;
  }
}
