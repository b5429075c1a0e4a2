import type { AddressSpace } from "../../../decoder/code/address-space.js";
import { NO_SITE, type Site, type SiteTable } from "../../../decoder/code/sites.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { type EventAttr, SampleType } from "../../perf-data/attr.js";
import { isSynthesized } from "../../perf-data/event-kinds.js";
import type { EventTable } from "../../perf-data/event-table.js";
import { readSize64 } from "../../perf-data/layout.js";
import { RecordSize } from "../../perf-data/record.js";
import type { Sample } from "../../perf-data/sample.js";
import type { WindowRecords } from "./records.js";

/** The words at the start of every sample, in their order. */
// biome-ignore format: a table
const LEADING_WORDS = [
  SampleType.Identifier, SampleType.Ip, SampleType.Tid, SampleType.Time, SampleType.Addr, SampleType.Id,
  SampleType.StreamId, SampleType.Cpu, SampleType.Period,
];
const LEADING_FIELDS = LEADING_WORDS.reduce((all, bit) => all | bit, 0);

/** Call chain entries from here up say whose addresses follow, and are none themselves. */
const FIRST_CONTEXT_MARKER = BigInt.asUintN(64, -4095n);

/** Offsets in the record, or -1. */
interface Layout {
  readonly ip: number;
  readonly addr: number;
  readonly flags: number;
  readonly period: number;
  readonly size: number;
  readonly hasMore: boolean;
  readonly usualPeriod: number;
}

/**
 * Reads the samples of the input into a batch. An injected file holds millions that have only leading words, so those
 * are read straight from their offsets.
 */
export class RecordedSamples {
  private readonly layouts: Layout[];

  constructor(
    private readonly events: EventTable,
    private readonly sites: SiteTable,
    private readonly keeps: ((ip: Site) => boolean) | undefined,
  ) {
    this.layouts = events.attrs.map(layoutOf);
  }

  /** The size of a sample's header and of its words up to the period. */
  leadingSize(event: number): number {
    return this.layouts[event].size;
  }

  /** Whether the filters on addresses keep a sample. */
  isKept(record: WindowRecords, event: number, space: AddressSpace): boolean {
    if (!this.keeps) return true;
    const layout = this.layouts[event];
    return record.size >= layout.size && this.keeps(this.siteAt(record, layout.ip, space));
  }

  /** Returns the sample's index in the batch, or -1 if it is malformed. */
  add(
    record: WindowRecords,
    event: number,
    context: number,
    time: number,
    batch: SampleBatch,
    space: AddressSpace,
  ): number {
    const layout = this.layouts[event];
    const { view, at } = record;
    if (record.size < layout.size) return -1;
    const ip = this.siteAt(record, layout.ip, space);
    const sample = layout.hasMore ? this.events.parseSample(record) : undefined;
    if (layout.hasMore && !sample) return -1;
    const flags = layout.flags < 0 ? 0 : view.getUint16(at + layout.flags, true);
    const period = layout.period < 0 ? layout.usualPeriod : readSize64(view, at + layout.period);
    const index = batch.add(event, context, time, flags, ip, this.siteAt(record, layout.addr, space), period);
    if (sample) {
      this.addStacks(sample, batch, index, space);
      batch.details.set(index, { raw: sample.raw, record: record.record });
    }
    return index;
  }

  private siteAt({ view, at }: WindowRecords, offset: number, space: AddressSpace): Site {
    return offset < 0
      ? NO_SITE
      : this.sites.find(space, view.getInt32(at + offset, true), view.getInt32(at + offset + 4, true));
  }

  private addStacks({ callchain, branchStack }: Sample, batch: SampleBatch, index: number, space: AddressSpace): void {
    batch.callchains.begin(index);
    for (const address of callchain ?? []) {
      if (address < FIRST_CONTEXT_MARKER) batch.callchains.push(this.sites.findAddress(space, address));
    }
    batch.lastBranches.begin(index);
    branchStack?.entries.forEach((word, place) => {
      batch.lastBranches.push(place % 3 === 2 ? Number(BigInt.asIntN(32, word)) : this.sites.findAddress(space, word));
    });
  }
}

function layoutOf(attr: EventAttr): Layout {
  const words = LEADING_WORDS.filter((bit) => attr.sampleType & bit);
  const offsetOf = (bit: SampleType): number => (words.includes(bit) ? RecordSize.Header + 8 * words.indexOf(bit) : -1);
  return {
    ip: offsetOf(SampleType.Ip),
    addr: offsetOf(SampleType.Addr),
    flags: isSynthesized(attr) ? offsetOf(SampleType.StreamId) : -1,
    period: offsetOf(SampleType.Period),
    size: RecordSize.Header + 8 * words.length,
    hasMore: (attr.sampleType & ~LEADING_FIELDS) !== 0,
    usualPeriod: Number(attr.samplePeriod),
  };
}
