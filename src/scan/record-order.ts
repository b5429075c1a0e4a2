import type { Moment } from "../machine/history.js";
import { parseAuxtraceError } from "../perf-data/auxtrace.js";
import { createIdentity, type EventTable } from "../perf-data/event-table.js";
import { RecordType, type RecordView } from "../perf-data/record.js";
import type { TimeOrigin } from "../perf-data/time-origin.js";

/** Before every time. Minus infinity is kept for the start of a range. */
export const BEGINNING: Moment = -Number.MAX_VALUE;

/** Places records in the recording's order, as they are met in the file. */
export class RecordOrder {
  /** Of the record last placed. */
  readonly identity = createIdentity();
  /** A record without a time stays behind the one before it. */
  previous: Moment = BEGINNING;

  constructor(
    private readonly events: EventTable,
    private readonly origin: TimeOrigin,
    private readonly isTimed: boolean,
  ) {}

  momentOf(record: RecordView): Moment {
    const { identity } = this;
    this.events.readIdentity(record, identity);
    if (!this.isTimed) return record.position;
    if (identity.hasTime) {
      // What perf makes up to describe the state before the recording has time 0.
      this.previous = identity.timeLow === 0 && identity.timeHigh === 0 ? BEGINNING : this.origin.timeOf(identity);
    } else if (record.type === RecordType.AuxtraceError) {
      const time = parseAuxtraceError(record)?.time;
      if (time) this.previous = this.origin.relative(time);
    }
    return this.previous;
  }
}
