import type { ByteSource } from "../base/byte-source.js";
import { readSize64 } from "./layout.js";
import { RecordSize, RecordType } from "./record.js";

/** Bytes that are not records pass for one about once in ten thousand tries, and hardly ever for so many in a row. */
const CONVINCING_RUN = 3;
const SCAN_BYTES = 16 * 1024;

/** The kernel's and perf's ranges of types, each with room for the types that later versions add. */
export function isUsualType(type: number): boolean {
  return (type >= 1 && type < 32) || (type >= RecordType.FirstUser && type < RecordType.FirstUser + 32);
}

/** The count of bytes that follow a record without being part of its size. */
export function payloadSizeOf(type: number, size: number, view: DataView, at: number, littleEndian: boolean): number {
  if (type === RecordType.Auxtrace && size >= 16) return readSize64(view, at + 8, littleEndian);
  if (type === RecordType.HeaderTracingData && size >= 12) return view.getUint32(at + 8, littleEndian);
  return 0;
}

/** Finds records again after damage. Records have no marker, so the evidence is headers that lead to each other. */
export class Resynchroniser {
  private readonly window = new Uint8Array(SCAN_BYTES + RecordSize.Header);
  private readonly windowView = new DataView(this.window.buffer);
  private readonly head = new Uint8Array(16);
  private readonly headView = new DataView(this.head.buffer);

  constructor(
    private readonly source: ByteSource,
    private readonly littleEndian: boolean,
  ) {}

  /** The first offset from `start` on where a run of records begins, or `end`. */
  find(start: number, end: number): number {
    for (let base = start; base < end; base += SCAN_BYTES) {
      const count = Math.min(this.source.read(this.window, base), end - base);
      // Every byte is tried, since some of perf's own records leave the stream unaligned.
      for (let at = 0; at < SCAN_BYTES && at + RecordSize.Header <= count; at++) {
        if (this.isLikelyHeader(this.windowView, at) && this.startsRun(base + at, end)) return base + at;
      }
    }
    return end;
  }

  /** Whether a record of an unheard-of type is sound: it must lead to a usual one, or to the end. */
  leadsToUsualRecord(start: number, end: number): boolean {
    let position = start;
    for (let count = 0; count < 64 && position + RecordSize.Header <= end; count++) {
      this.source.read(this.head, position);
      if (this.isLikelyHeader(this.headView, 0)) return true;
      const type = this.headView.getUint32(0, this.littleEndian);
      const size = this.headView.getUint16(6, this.littleEndian);
      if (type === 0 || type > 0xffff || size < RecordSize.Header) return false;
      position += size;
    }
    return position <= end;
  }

  private isLikelyHeader(view: DataView, at: number): boolean {
    const type = view.getUint32(at, this.littleEndian);
    if (!isUsualType(type)) return false;
    const size = view.getUint16(at + 6, this.littleEndian);
    return size >= RecordSize.Header && (size % 8 === 0 || type >= RecordType.FirstUser);
  }

  private startsRun(start: number, end: number): boolean {
    const { headView, littleEndian } = this;
    let position = start;
    for (let count = 0; count < CONVINCING_RUN && position !== end; count++) {
      this.source.read(this.head, position);
      if (!this.isLikelyHeader(headView, 0)) return false;
      const size = headView.getUint16(6, littleEndian);
      position += size + payloadSizeOf(headView.getUint32(0, littleEndian), size, headView, 0, littleEndian);
      if (position > end) return false;
    }
    return true;
  }
}
