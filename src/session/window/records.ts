import { grown } from "../../../decoder/memory/columns.js";
import type { ByteSource } from "../../base/byte-source.js";
import type { Moment } from "../../machine/history.js";
import type { RecordView } from "../../perf-data/record.js";
import { RecordCursor } from "../../perf-data/record-cursor.js";
import { classOf, RecordClass, RecordIndex } from "../../scan/record-index.js";
import type { RecordOrder } from "../../scan/record-order.js";
import type { Job, Window } from "../job.js";

/** The records of one window, in order. It is itself the current record. */
export class WindowRecords implements RecordView {
  type = 0;
  misc = 0;
  size = 0;
  position = 0;
  at = 0;
  bytes = Buffer.alloc(4096);
  view = new DataView(this.bytes.buffer);
  /** Of the current record, or infinity after the last. */
  moment: Moment = Number.POSITIVE_INFINITY;

  private readonly cursor: RecordCursor;
  private readonly finder: RecordIndex;
  private count = 0;
  private used = 0;
  private starts = new Float64Array(256);
  private positions = new Float64Array(256);
  private moments = new Float64Array(256);
  /** Undefined if the file has them in order already. */
  private order: Uint32Array | undefined;
  private rank = 0;

  constructor(
    private readonly job: Job,
    file: ByteSource,
    private readonly recordOrder: RecordOrder,
  ) {
    this.cursor = new RecordCursor(file, 0, 0);
    this.finder = new RecordIndex(job.scan.recordRanges, job.recordClasses);
  }

  load({ start, end, isStateOnly }: Window): void {
    const { cursor, recordOrder } = this;
    const classes = this.job.recordClasses & (isStateOnly ? RecordClass.State | RecordClass.Life : RecordClass.All);
    this.count = 0;
    this.used = 0;
    let isSorted = true;
    for (const recordRange of this.finder.within(start, end)) {
      if (!(recordRange.classes & classes)) continue;
      recordOrder.previous = recordRange.previous;
      for (cursor.seek(recordRange.start, recordRange.end); cursor.next(); ) {
        const moment = recordOrder.momentOf(cursor);
        if (moment < start || moment >= end || !(classOf(cursor) & classes)) continue;
        if (this.count > 0 && moment < this.moments[this.count - 1]) isSorted = false;
        this.keep(cursor, moment);
      }
    }
    const { moments } = this;
    this.order = isSorted
      ? undefined
      : new Uint32Array(this.count).map((_, i) => i).sort((a, b) => moments[a] - moments[b] || a - b);
    this.rank = 0;
    this.advance();
  }

  advance(): void {
    if (this.rank === this.count) {
      this.moment = Number.POSITIVE_INFINITY;
      return;
    }
    const index = this.order ? this.order[this.rank] : this.rank;
    this.rank++;
    this.at = this.starts[index] | 0;
    this.position = this.positions[index];
    this.moment = this.moments[index];
    this.type = this.view.getUint32(this.at, true);
    this.misc = this.view.getUint16(this.at + 4, true);
    this.size = this.view.getUint16(this.at + 6, true);
  }

  /** The current record's bytes, which stay valid until the next `load`. */
  get record(): Uint8Array {
    return new Uint8Array(this.bytes.buffer, this.at, this.size);
  }

  private keep(record: RecordView, moment: Moment): void {
    const index = this.count++;
    if (index === this.starts.length) {
      this.starts = grown(this.starts, 2 * index);
      this.positions = grown(this.positions, 2 * index);
      this.moments = grown(this.moments, 2 * index);
    }
    const { used } = this;
    if (used + record.size > this.bytes.length) this.growBytes(2 * (used + record.size));
    // Records are short, and a native copy costs more to set up than this loop takes.
    let done = 0;
    for (; done + 4 <= record.size; done += 4)
      this.view.setInt32(used + done, record.view.getInt32(record.at + done, true), true);
    for (; done < record.size; done++) this.bytes[used + done] = record.bytes[record.at + done];
    this.starts[index] = used;
    this.positions[index] = record.position;
    this.moments[index] = moment;
    this.used += record.size;
  }

  private growBytes(size: number): void {
    const bytes = Buffer.alloc(size);
    bytes.set(this.bytes);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }
}
