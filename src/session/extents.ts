import { countUpTo } from "../../decoder/columns.js";
import type { Moment } from "../machine/history.js";
import { isHeaderRecord } from "../perf-data/pipe-header.js";
import { Misc, RecordType, type RecordView } from "../perf-data/record.js";
import { AuxFlag, parseAux } from "../perf-data/sideband.js";
import { BEGINNING } from "./moments.js";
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

/** A run of records in the file. Records are never held in memory: a window reads the extents that reach into it. */
export interface Extent {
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

/** Short extents spare a window the records of others. Later ones are longer, so that a large file does not have too many. */
const FIRST_EXTENT_BYTES = 4 * 1024;
const EXTENT_GROWTH = 64;
const MAX_EXTENT_BYTES = 64 * 1024;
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

export class ExtentBuilder {
  readonly extents: Extent[] = [];
  private previous: Moment = BEGINNING;
  private earliest = Number.MAX_VALUE;

  get span(): MomentRange {
    const last = this.extents.reduce((latest, extent) => Math.max(latest, extent.last), BEGINNING);
    return last === BEGINNING ? { start: 0, end: 0 } : { start: this.earliest, end: last + 1 };
  }

  add(record: RecordView, payloadSize: number, moment: Moment): void {
    const { position: start, size } = record;
    const fullSize = Math.min(FIRST_EXTENT_BYTES + EXTENT_GROWTH * this.extents.length, MAX_EXTENT_BYTES);
    let extent = this.extents.at(-1);
    if (!extent || extent.recordBytes >= fullSize) {
      extent = { start, end: start, recordBytes: 0, classes: 0, first: moment, last: moment, previous: this.previous };
      this.extents.push(extent);
    }
    extent.end = start + size + payloadSize;
    extent.recordBytes += size;
    extent.classes |= classOf(record);
    if (moment < extent.first) extent.first = moment;
    if (moment > extent.last) extent.last = moment;
    if (moment < this.earliest && moment !== BEGINNING) this.earliest = moment;
    this.previous = moment;
  }
}

/** Finds the extents that reach into a range of moments, without looking at all of them. */
export class ExtentFinder {
  private readonly extents: Extent[];
  /** The latest moment up to each extent, and the earliest from each extent on. Both ascend. */
  private readonly latestSoFar: Float64Array;
  private readonly earliestToCome: Float64Array;

  constructor(all: readonly Extent[], classes: number) {
    this.extents = all.filter((extent) => extent.classes & classes);
    const latest = Float64Array.from(this.extents, (extent) => extent.last);
    const earliest = Float64Array.from(this.extents, (extent) => extent.first);
    for (let i = 1; i < latest.length; i++) latest[i] = Math.max(latest[i], latest[i - 1]);
    for (let i = earliest.length - 2; i >= 0; i--) earliest[i] = Math.min(earliest[i], earliest[i + 1]);
    this.latestSoFar = latest;
    this.earliestToCome = earliest;
  }

  within(start: Moment, end: Moment): Extent[] {
    const candidates = this.extents.slice(
      countUpTo(this.latestSoFar, start - 1 - Math.abs(start) * Number.EPSILON),
      countUpTo(this.earliestToCome, end),
    );
    return candidates.filter((extent) => extent.last >= start && extent.first < end);
  }
}
