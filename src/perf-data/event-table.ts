import { type EventAttr, SampleType } from "./attr.js";
import { FieldReader } from "./field-reader.js";
import { readSize64 } from "./layout.js";
import { RecordSize, RecordType, type RecordView } from "./record.js";
import { decodeSample, type Sample } from "./sample.js";

/** Who wrote a record, and when. `attr`, `pid`, `tid` and `cpu` are -1 where the record does not say. */
export interface Identity {
  attr: number;
  pid: number;
  tid: number;
  cpu: number;
  hasTime: boolean;
  /** The halves of the time in nanoseconds, both unsigned. */
  timeLow: number;
  timeHigh: number;
}

export function createIdentity(): Identity {
  return { attr: -1, pid: -1, tid: -1, cpu: -1, hasTime: false, timeLow: 0, timeHigh: 0 };
}

/** Where the identifying words are in a run of `span` bytes, or -1. */
interface Places {
  id: number;
  tid: number;
  time: number;
  cpu: number;
  span: number;
}

// biome-ignore format: a table
const SAMPLE_WORDS = [
  SampleType.Identifier, SampleType.Ip, SampleType.Tid, SampleType.Time, SampleType.Addr, SampleType.Id,
  SampleType.StreamId, SampleType.Cpu,
];
// biome-ignore format: a table
export const TRAILER_WORDS = [
  SampleType.Tid, SampleType.Time, SampleType.Id, SampleType.StreamId, SampleType.Cpu, SampleType.Identifier,
];

function placesOf(order: SampleType[], sampleType: number): Places {
  const words = order.filter((bit) => sampleType & bit);
  const place = (bit: SampleType): number => (words.includes(bit) ? 8 * words.indexOf(bit) : -1);
  return {
    id: place(sampleType & SampleType.Identifier ? SampleType.Identifier : SampleType.Id),
    tid: place(SampleType.Tid),
    time: place(SampleType.Time),
    cpu: place(SampleType.Cpu),
    span: 8 * words.length,
  };
}

/** Tells which event a record belongs to, and reads the fields whose layout depends on that event. */
export class EventTable {
  private readonly samples: Places[];
  private readonly trailers: Places[];
  private readonly byId = new Map<number, number>();
  /** Where all events keep their id: from the start of a sample's body, and back from the end of other records. */
  private readonly idInSample: number;
  private readonly idFromEnd: number;
  private lastId = 0;
  private lastIndex = 0;

  constructor(readonly attrs: readonly EventAttr[]) {
    this.samples = attrs.map((attr) => placesOf(SAMPLE_WORDS, attr.sampleType));
    this.trailers = attrs.map((attr) => placesOf(TRAILER_WORDS, attr.sampleIdAll ? attr.sampleType : 0));
    attrs.forEach((attr, index) => {
      for (const id of attr.ids) this.byId.set(Number(id), index);
    });
    // The sideband that perf makes up itself has a trailer of zeros, in the layout of the first event.
    this.byId.set(0, 0);
    const needsId = attrs.length > 1;
    this.idInSample = needsId ? this.samples[0].id : -1;
    this.idFromEnd = needsId && this.trailers[0].id >= 0 ? this.trailers[0].span - this.trailers[0].id : -1;
  }

  /** The index in `attrs` of the event with this id, or -1. */
  private indexOfId(id: number): number {
    if (id !== this.lastId) {
      this.lastId = id;
      this.lastIndex = this.byId.get(id) ?? -1;
    }
    return this.lastIndex;
  }

  /** The index in `attrs` of the record's event. It is -1 for an unknown id, and for perf's own types of record. */
  indexOf(record: RecordView): number {
    if (record.type >= RecordType.FirstUser || this.attrs.length === 0) return -1;
    const isSample = record.type === RecordType.Sample;
    if ((isSample ? this.idInSample : this.idFromEnd) < 0) return 0;
    const place = isSample ? RecordSize.Header + this.idInSample : record.size - this.idFromEnd;
    if (place < RecordSize.Header || place + 8 > record.size) return -1;
    return this.indexOfId(readSize64(record.view, record.at + place));
  }

  /** The size of the sample_id trailer on this event's records other than samples. */
  trailerSize(index: number): number {
    return this.trailers[index].span;
  }

  /** Fills `out` from a sample or from the trailer of another record. It allocates nothing. */
  readIdentity(record: RecordView, out: Identity): void {
    const index = this.indexOf(record);
    out.attr = index;
    out.pid = out.tid = out.cpu = -1;
    out.hasTime = false;
    out.timeLow = out.timeHigh = 0;
    if (index < 0) return;
    const isSample = record.type === RecordType.Sample;
    const places = isSample ? this.samples[index] : this.trailers[index];
    if (RecordSize.Header + places.span > record.size) return;
    const { view } = record;
    const base = record.at + (isSample ? RecordSize.Header : record.size - places.span);
    if (places.tid >= 0) {
      out.pid = view.getInt32(base + places.tid, true);
      out.tid = view.getInt32(base + places.tid + 4, true);
    }
    if (places.time >= 0) {
      out.timeLow = view.getUint32(base + places.time, true);
      out.timeHigh = view.getUint32(base + places.time + 4, true);
      // perf writes a time of all ones where it knows none.
      out.hasTime = (out.timeLow & out.timeHigh) !== -1;
    }
    if (places.cpu >= 0) out.cpu = view.getInt32(base + places.cpu, true);
  }

  /** Undefined if the record is not a sample, belongs to no known event, or is too short for its event's fields. */
  parseSample(record: RecordView): Sample | undefined {
    const index = record.type === RecordType.Sample ? this.indexOf(record) : -1;
    if (index < 0) return undefined;
    const body = new FieldReader(record.bytes, record.at + RecordSize.Header, record.at + record.size);
    return decodeSample(record, body, this.attrs[index], index);
  }
}
