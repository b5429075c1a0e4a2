import { cached } from "../../../decoder/memory/cached.js";
import type { Moment } from "../../machine/history.js";
import type { EventTable } from "../../perf-data/event-table.js";
import type { RecordView } from "../../perf-data/record.js";
import { type IdIndexEntry, parseIdIndex } from "../../perf-data/sideband.js";
import { type FileRange, ringKey } from "./queue.js";

/** The latest trace of a ring buffer, as a sample of an `aux-sample` event holds it. */
export interface SampledBuffer extends FileRange {
  readonly tid: number;
  readonly moment: Moment;
}

export interface SampledRing {
  readonly cpu: number;
  readonly tid: number;
  readonly buffers: SampledBuffer[];
}

/** Sorts the trace inside samples by the ring buffer that it was copied from. */
export class AuxSamples {
  private readonly entries = new Map<bigint, IdIndexEntry>();
  private readonly byKey = new Map<string, SampledRing>();

  constructor(private readonly events: EventTable) {}

  get rings(): SampledRing[] {
    return [...this.byKey.values()].sort((a, b) => a.cpu - b.cpu || a.tid - b.tid);
  }

  addIndex(record: RecordView): void {
    for (const entry of parseIdIndex(record) ?? []) this.entries.set(entry.id, entry);
  }

  addSample(record: RecordView, moment: Moment): void {
    const sample = this.events.parseSample(record);
    if (!sample?.aux?.size) return;
    const entry = sample.id === undefined ? undefined : this.entries.get(sample.id);
    const { cpu = -1, tid = -1 } = entry ?? sample;
    const ring = cached(this.byKey, ringKey(cpu, tid), () => ({ cpu, tid, buffers: [] }));
    ring.buffers.push({ ...sample.aux, tid: sample.tid ?? tid, moment });
  }
}
