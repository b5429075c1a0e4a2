import { TraceErrorCode } from "../../decoder/flow.js";
import { NO_SITE } from "../../decoder/sites.js";
import { Item, NO_TIME, type SampleBatch } from "../../synth/sample-batch.js";
import type { Synthesizer } from "../../synth/synthesizer.js";
import { recordWithIdentifier } from "../output/perf-data/identifiers.js";
import { SHOWN_TYPES, subjectOf } from "../output/text/record-text.js";
import { parseAuxtraceError } from "../perf-data/auxtrace.js";
import { createIdentity } from "../perf-data/event-table.js";
import { RecordType } from "../perf-data/record.js";
import type { Contexts } from "./contexts.js";
import { noteLifeEvent } from "./life-events.js";
import type { WindowRecords } from "./window-records.js";
import type { Workshop } from "./workshop.js";

/** Puts the records of the input in their place among the synthesized samples. */
export class RecordFeed {
  private readonly identity = createIdentity();
  private readonly passesOn: boolean;
  /** The types of record that are printed. */
  private readonly shown: ReadonlySet<number>;

  constructor(
    private readonly shop: Workshop,
    private readonly contexts: Contexts,
    private readonly synthesizer: Synthesizer,
  ) {
    const { output } = shop.job;
    this.passesOn = output.format === "perf-data";
    this.shown = new Set(output.format === "text" ? output.text.shown?.flatMap((name) => SHOWN_TYPES[name]) : []);
  }

  deliver(record: WindowRecords, batch: SampleBatch): void {
    const { identity, shop } = this;
    if (record.type === RecordType.AuxtraceError) return this.deliverError(record, batch);
    shop.events.readIdentity(record, identity);
    const context = this.contexts.tokenOf(identity.pid, identity.tid, identity.cpu, record.moment);
    const time = shop.origin.timeOf(identity);
    if (record.type === RecordType.Sample) {
      if (!batch.contexts[context].isSelected) return;
      if (!this.passesOn && identity.attr >= 0) shop.code.samples.add(record, identity.attr, context, time, batch);
    } else if (record.type === RecordType.Aux) {
      if (shop.job.decoding !== "none")
        this.synthesizer.addError(batch, context, time, NO_SITE, TraceErrorCode.LostData);
      return;
    } else noteLifeEvent(record, this.synthesizer.threads, shop.job, batch);
    if (this.shown.has(record.type)) this.show(record, context, time, batch);
    else if (this.passesOn && !this.isStripped(record)) addRecord(batch, context, time, this.bytesOf(record));
  }

  /** As in perf, the only filter that applies to these lines is that of processors. */
  private show(record: WindowRecords, writer: number, time: number, batch: SampleBatch): void {
    const { cpu } = this.identity;
    if (this.shop.job.selection.cpus?.has(cpu) === false) return;
    const subject = subjectOf(record);
    const context = subject ? this.contexts.tokenOf(subject.pid, subject.tid, cpu, record.moment) : writer;
    addRecord(batch, context, time, record.record);
  }

  private isStripped({ type }: WindowRecords): boolean {
    return this.shop.job.strips && (type === RecordType.Sample || SHOWN_TYPES.switch.includes(type));
  }

  private bytesOf(record: WindowRecords): Uint8Array {
    const { job } = this.shop;
    const { attr } = this.identity;
    const gainsIdentifier = attr >= 0 && job.events[attr].sampleType !== job.survey.attrs[attr].sampleType;
    return gainsIdentifier ? recordWithIdentifier(record, job.events[attr]) : record.record;
  }

  private deliverError(record: WindowRecords, batch: SampleBatch): void {
    const error = parseAuxtraceError(record);
    if (!error) return;
    const context = this.contexts.tokenOf(error.pid, error.tid, error.cpu, record.moment);
    const { space, isSelected } = batch.contexts[context];
    if (!isSelected) return;
    const time = error.time === 0n ? NO_TIME : this.shop.origin.relative(error.time);
    const ip = this.shop.code.blocks.sites.findAddress(space, error.ip);
    this.synthesizer.countError(error.code);
    batch.details.set(batch.add(Item.Error, context, time, 0, ip, NO_SITE, 0), { error, record: record.record });
  }
}

function addRecord(batch: SampleBatch, context: number, time: number, record: Uint8Array): void {
  batch.details.set(batch.add(Item.Record, context, time, 0, NO_SITE, NO_SITE, 0), { record });
}
