import { type PacketKind, readPayload } from "../../synth/samples/packet-payloads.js";
import { payloadOf } from "../../synth/samples/payloads.js";
import { Item } from "../../synth/samples/sample-batch.js";
import { isTracepoint, traceEventTypesOf } from "../ftrace/recorded-events.js";
import type { TraceEventType } from "../ftrace/tracing-data.js";
import type { Moment } from "../machine/history.js";
import type { Machine } from "../machine/machine.js";
import type { Chunk } from "../output/chunk-writer.js";
import { type ColumnNote, type Columns, columnsAt } from "../output/transfer/column-layout.js";
import { type EventAttr, SampleType } from "../perf-data/attr.js";
import { isSynthesized, packetKindOf, plainNameOf } from "../perf-data/event-kinds.js";
import { Feature, type Features } from "../perf-data/features.js";
import type { EventBatch, LocateOptions, Location, TraceEvent } from "./events.js";
import { MappedLocation } from "./locate.js";

const NONE: readonly never[] = Object.freeze([]);

/** Reads the chunks of a `ColumnEncoder` as the library's batches. */
export class BatchReader {
  readonly names: readonly string[];
  readonly ids: readonly bigint[];
  readonly packetKinds: readonly (PacketKind | undefined)[];
  /** For each event, whether its samples come from a trace without time stamps. */
  readonly isTimeless: readonly boolean[];
  readonly types: readonly (TraceEventType | undefined)[];
  contexts: ColumnNote["contexts"][number][] = [];

  constructor(
    events: readonly EventAttr[],
    readonly machine: () => Machine,
    features: Features,
  ) {
    this.names = [...events.map(plainNameOf), "error"];
    this.ids = [...events.map((attr) => attr.ids[0] ?? 0n), 0n];
    this.packetKinds = events.map(packetKindOf);
    this.isTimeless = events.map(
      (attr) => (isSynthesized(attr) || isTracepoint(attr)) && !(attr.sampleType & SampleType.Time),
    );
    this.types = traceEventTypesOf(events, features.get(Feature.TracingData));
  }

  *batchesOf(chunk: Chunk): Generator<EventBatch> {
    for (const note of chunk.notes as readonly ColumnNote[]) {
      this.contexts.length = note.firstContext;
      for (const context of note.contexts) this.contexts.push(context);
      const columns = columnsAt(chunk.bytes, note);
      for (const item of note.details.keys())
        if (columns.event[item] === Item.Error) columns.event[item] = this.names.length - 1;
      const { event, pid, tid, cpu, time, ip, addr, period, flags } = columns;
      const at = (index: number): TraceEvent => {
        if (!(index >= 0 && index < note.length)) throw new RangeError(`the batch has no row ${index}`);
        return new Row(this, columns, note, index);
      };
      yield { length: note.length, eventNames: this.names, event, pid, tid, cpu, time, ip, addr, period, flags, at };
    }
  }
}

class Row implements TraceEvent {
  readonly event: string;
  readonly id: bigint;
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
  readonly time: bigint;
  readonly ip: bigint;
  readonly addr: bigint;
  readonly period: number;
  readonly flags: number;
  readonly callchain: TraceEvent["callchain"];
  readonly branchStack: TraceEvent["branchStack"];
  readonly error: TraceEvent["error"];
  readonly payload: TraceEvent["payload"];
  readonly fields: TraceEvent["fields"];
  readonly #machine: () => Machine;
  readonly #moment: Moment;
  readonly #isTimeless: boolean;

  constructor(reader: BatchReader, columns: Columns, note: ColumnNote, row: number) {
    const { comm, moment } = reader.contexts[columns.context[row]];
    const stacksStart = row === 0 ? 0 : columns.branchesEnd[row - 1];
    const chainEnd = columns.callchainEnd[row];
    const detail = note.details.size > 0 ? note.details.get(row) : undefined;
    const error = detail?.error;
    const raw = detail?.raw ?? payloadOf(note.payloads, row);
    const kind = raw && reader.packetKinds[columns.event[row]];
    this.event = reader.names[columns.event[row]];
    this.id = reader.ids[columns.event[row]];
    this.pid = columns.pid[row];
    this.tid = columns.tid[row];
    this.cpu = columns.cpu[row];
    this.comm = comm;
    this.time = columns.time[row];
    this.ip = columns.ip[row];
    this.addr = columns.addr[row];
    this.period = columns.period[row];
    this.flags = columns.flags[row];
    this.callchain = chainEnd > stacksStart ? [...columns.stacks.subarray(stacksStart, chainEnd)] : NONE;
    this.branchStack =
      columns.branchesEnd[row] > chainEnd
        ? entriesOf(columns.stacks.subarray(chainEnd, columns.branchesEnd[row]))
        : NONE;
    this.error = error && { type: error.type, code: error.code, message: error.message };
    this.payload = kind && readPayload(kind, raw);
    this.fields = raw && reader.types[columns.event[row]]?.decode(raw);
    this.#machine = reader.machine;
    this.#moment = moment;
    this.#isTimeless = reader.isTimeless[columns.event[row]] === true;
  }

  locate(address = this.ip, options?: LocateOptions): Location | undefined {
    const { space } = this.#machine().threadAt(this.pid, this.tid, this.#moment);
    const mapping = (this.#isTimeless ? space.timeless() : space).regionAt(address);
    return mapping && new MappedLocation(mapping, address, options);
  }
}

function entriesOf(words: BigUint64Array): TraceEvent["branchStack"] {
  return Array.from({ length: words.length / 3 }, (_, entry) => ({ from: words[3 * entry], to: words[3 * entry + 1] }));
}
