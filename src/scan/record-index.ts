import { countUpTo } from "../../decoder/memory/columns.js";
import type { Moment } from "../machine/history.js";
import { isHeaderRecord } from "../perf-data/pipe-header.js";
import { Misc, RecordType, type RecordView } from "../perf-data/record.js";
import { AuxFlag, parseAux } from "../perf-data/sideband.js";
import { BEGINNING } from "./record-order.js";
import type { MomentRange } from "./time-ranges.js";

/** The classes of record that a run may need. */
export const enum RecordClass {
  Sample = 1,
  /** A trace error, or the report of lost trace. */
  Error = 2,
  /** A thread starts, execs or ends. */
  Life = 4,
  /** Anything else that a later record needs in order to be understood. */
  State = 8,
  Other = 16,
  All = 31,
}

/** Consecutive records in the file. Records are never held in memory: a window reads the ranges that reach into it. */
export interface RecordRange {
  readonly start: number;
  end: number;
  /** Without the trace data among them. */
  recordBytes: number;
  classes: number;
  first: Moment;
  last: Moment;
  /** The moment of the record before it. */
  readonly previous: Moment;
}

/**
 * Short ranges spare a window the records of others. Later ones are longer, so that a large file does not have too
 * many.
 */
const FIRST_RANGE_BYTES = 4 * 1024;
const RANGE_GROWTH = 64;
const MAX_RANGE_BYTES = 64 * 1024;
const STATE_TYPES = new Set([
  RecordType.Mmap,
  RecordType.Mmap2,
  RecordType.Ksymbol,
  RecordType.TextPoke,
  RecordType.BpfEvent,
  RecordType.Cgroup,
  RecordType.Namespaces,
]);

export function classOf(record: RecordView): number {
  switch (record.type) {
    case RecordType.Sample:
      return RecordClass.Sample;
    case RecordType.Switch:
    case RecordType.SwitchCpuWide:
      return RecordClass.Other;
    case RecordType.Aux:
      return (parseAux(record)?.flags ?? 0) & AuxFlag.Truncated ? RecordClass.Error : 0;
    case RecordType.AuxtraceError:
      return RecordClass.Error;
    case RecordType.Fork:
    case RecordType.Exit:
      return RecordClass.Life;
    case RecordType.Comm:
      return record.misc & Misc.CommExec ? RecordClass.Life : RecordClass.State;
    case RecordType.FinishedRound:
    case RecordType.Auxtrace:
    case RecordType.AuxtraceInfo:
      return 0;
    default:
      if (record.type >= RecordType.FirstUser) return isHeaderRecord(record) ? 0 : RecordClass.State;
      return STATE_TYPES.has(record.type) ? RecordClass.State : RecordClass.Other;
  }
}

export class RecordRangeBuilder {
  readonly recordRanges: RecordRange[] = [];
  private previous: Moment = BEGINNING;
  private earliest = Number.MAX_VALUE;

  get span(): MomentRange {
    const last = this.recordRanges.reduce((latest, recordRange) => Math.max(latest, recordRange.last), BEGINNING);
    return last === BEGINNING ? { start: 0, end: 0 } : { start: this.earliest, end: last + 1 };
  }

  add(record: RecordView, payloadSize: number, moment: Moment): void {
    const { position: start, size } = record;
    const fullSize = Math.min(FIRST_RANGE_BYTES + RANGE_GROWTH * this.recordRanges.length, MAX_RANGE_BYTES);
    let recordRange = this.recordRanges.at(-1);
    if (!recordRange || recordRange.recordBytes >= fullSize) {
      recordRange = {
        start,
        end: start,
        recordBytes: 0,
        classes: 0,
        first: moment,
        last: moment,
        previous: this.previous,
      };
      this.recordRanges.push(recordRange);
    }
    recordRange.end = start + size + payloadSize;
    recordRange.recordBytes += size;
    recordRange.classes |= classOf(record);
    if (moment < recordRange.first) recordRange.first = moment;
    if (moment > recordRange.last) recordRange.last = moment;
    if (moment < this.earliest && moment !== BEGINNING) this.earliest = moment;
    this.previous = moment;
  }
}

/** Finds the ranges that reach into a range of moments, without looking at all of them. */
export class RecordIndex {
  private readonly recordRanges: RecordRange[];
  /** The latest moment up to each range, and the earliest from each range on. Both ascend. */
  private readonly latestSoFar: Float64Array;
  private readonly earliestToCome: Float64Array;

  constructor(all: readonly RecordRange[], classes: number) {
    this.recordRanges = all.filter((recordRange) => recordRange.classes & classes);
    const latest = Float64Array.from(this.recordRanges, (recordRange) => recordRange.last);
    const earliest = Float64Array.from(this.recordRanges, (recordRange) => recordRange.first);
    for (let i = 1; i < latest.length; i++) latest[i] = Math.max(latest[i], latest[i - 1]);
    for (let i = earliest.length - 2; i >= 0; i--) earliest[i] = Math.min(earliest[i], earliest[i + 1]);
    this.latestSoFar = latest;
    this.earliestToCome = earliest;
  }

  within(start: Moment, end: Moment): RecordRange[] {
    const candidates = this.recordRanges.slice(
      countUpTo(this.latestSoFar, start - 1 - Math.abs(start) * Number.EPSILON),
      countUpTo(this.earliestToCome, end),
    );
    return candidates.filter((recordRange) => recordRange.last >= start && recordRange.first < end);
  }
}
