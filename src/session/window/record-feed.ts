import { NO_SITE } from "../../../decoder/code/sites.js";
import { TraceErrorCode } from "../../../decoder/flow/rows.js";
import { Item, NO_TIME, type SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { Synthesizer } from "../../../synth/synthesizer.js";
import type { Threads } from "../../../synth/threads.js";
import { recordWithStacks } from "../../output/perf-data/added-stacks.js";
import { recordWithIdentifier } from "../../output/perf-data/identifiers.js";
import { SHOWN_TYPES, subjectOf } from "../../output/text/record-text.js";
import { SampleType } from "../../perf-data/attr.js";
import { parseAuxtraceError } from "../../perf-data/auxtrace.js";
import { isBranchEvent, isSynthesized } from "../../perf-data/event-kinds.js";
import { createIdentity } from "../../perf-data/event-table.js";
import { RecordType } from "../../perf-data/record.js";
import { parseComm, parseTask } from "../../perf-data/sideband.js";
import type { Job } from "../job.js";
import type { WorkerContext } from "./context.js";
import type { WindowRecords } from "./records.js";
import type { ThreadContexts } from "./thread-contexts.js";

const STACKS = SampleType.Callchain | SampleType.BranchStack;

/** Puts the records of the input in their place among the synthesized samples. */
export class RecordFeed {
  private readonly identity = createIdentity();
  private readonly passesOn: boolean;
  /** The types of record that are printed. */
  private readonly shown: ReadonlySet<number>;
  /** For each recorded event. */
  private readonly isInjected: readonly boolean[];
  private readonly isInjectedBranch: readonly boolean[];

  constructor(
    private readonly worker: WorkerContext,
    private readonly contexts: ThreadContexts,
    private readonly synthesizer: Synthesizer,
  ) {
    const { output, scan } = worker.job;
    this.isInjected = scan.attrs.map(isSynthesized);
    this.isInjectedBranch = scan.attrs.map((attr) => isSynthesized(attr) && isBranchEvent(attr));
    this.passesOn = output.format === "perf-data";
    this.shown = new Set(output.format === "text" ? output.text.shown?.flatMap((name) => SHOWN_TYPES[name]) : []);
  }

  deliver(record: WindowRecords, batch: SampleBatch): void {
    const { identity, worker } = this;
    if (record.type === RecordType.AuxtraceError) return this.deliverError(record, batch);
    worker.events.readIdentity(record, identity);
    const context = this.contexts.tokenOf(identity.pid, identity.tid, identity.cpu, record.moment);
    const time = worker.origin.timeOf(identity);
    if (record.type === RecordType.Sample) return this.deliverSample(record, context, time, batch);
    if (record.type === RecordType.Aux) {
      if (worker.job.decoding !== "none")
        this.synthesizer.addError(batch, context, time, NO_SITE, TraceErrorCode.LostData);
      return;
    }
    noteLifeEvent(record, this.synthesizer.threads, worker.job, batch);
    if (this.shown.has(record.type)) this.show(record, context, time, batch);
    else if (this.passesOn && !this.isStripped(record)) addRecord(batch, context, time, this.bytesOf(record));
  }

  private deliverSample(record: WindowRecords, context: number, time: number, batch: SampleBatch): void {
    const { job, code } = this.worker;
    const { attr } = this.identity;
    if (!batch.contexts[context].isSelected || job.strips) return;
    const { space: current } = this.contexts.list[context];
    // A sample of a timeless trace lies in the file after it ran, and may be from any earlier mapping.
    const space = time === NO_TIME && attr >= 0 && this.isInjected[attr] ? current.timeless() : current;
    const isKept = attr < 0 || code.samples.isKept(record, attr, space);
    if (attr >= 0 && job.options.depths && this.isInjectedBranch[attr]) {
      // A branch that is filtered out still moves the stack.
      const sample = code.samples.add(record, attr, context, time, batch, space);
      if (sample >= 0) this.synthesizer.threads.followRecordedBranch(batch, sample);
      if (sample >= 0 && !isKept) batch.length = sample;
    } else if (!isKept) return;
    else if (this.gained & STACKS) this.addWithStacks(record, context, time, batch);
    else if (this.passesOn) addRecord(batch, context, time, this.bytesOf(record));
    else if (attr >= 0) code.samples.add(record, attr, context, time, batch, space);
  }

  private addWithStacks(record: WindowRecords, context: number, time: number, batch: SampleBatch): void {
    const { job, code, events } = this.worker;
    const { attr } = this.identity;
    const added = this.gained;
    const sample = code.samples.add(record, attr, context, time, batch, batch.contexts[context].space);
    if (sample < 0) return;
    this.synthesizer.threads.addRecordedStacks(batch, sample, {
      callchain: (added & SampleType.Callchain) !== 0,
      lastBranches: (added & SampleType.BranchStack) !== 0,
    });
    const parsed = this.passesOn && events.parseSample(record);
    if (!parsed) return;
    const { readFormat } = job.events[attr];
    const gain = { record: record.record, parsed, leadingSize: code.samples.leadingSize(attr), readFormat, added };
    batch.event[sample] = Item.Record;
    batch.details.set(sample, { record: this.bytesOf(record, recordWithStacks(gain, batch, sample, code.sites)) });
  }

  /** The `SampleType`s that the current record's event has in the output, but not in the input. */
  private get gained(): number {
    const { attr } = this.identity;
    const { events, scan } = this.worker.job;
    return attr < 0 ? 0 : events[attr].sampleType & ~scan.attrs[attr].sampleType;
  }

  /** As in perf, the only filter that applies to these lines is that of processors. */
  private show(record: WindowRecords, writer: number, time: number, batch: SampleBatch): void {
    const { cpu } = this.identity;
    if (this.worker.job.selection.cpus?.has(cpu) === false) return;
    const subject = subjectOf(record);
    const context = subject ? this.contexts.tokenOf(subject.pid, subject.tid, cpu, record.moment) : writer;
    addRecord(batch, context, time, record.record);
  }

  private isStripped({ type }: WindowRecords): boolean {
    return this.worker.job.strips && SHOWN_TYPES.switch.includes(type);
  }

  private bytesOf(record: WindowRecords, bytes = record.record): Uint8Array {
    const gainsIdentifier = this.gained & SampleType.Identifier;
    return gainsIdentifier ? recordWithIdentifier(bytes, record, this.worker.job.events[this.identity.attr]) : bytes;
  }

  private deliverError(record: WindowRecords, batch: SampleBatch): void {
    const error = parseAuxtraceError(record);
    if (!error) return;
    const context = this.contexts.tokenOf(error.pid, error.tid, error.cpu, record.moment);
    const { space, isSelected } = batch.contexts[context];
    if (!isSelected) return;
    const time = error.time === 0n ? NO_TIME : this.worker.origin.relative(error.time);
    const ip = this.worker.code.blocks.sites.findAddress(space, error.ip);
    this.synthesizer.countError(error.code);
    batch.details.set(batch.add(Item.Error, context, time, 0, ip, NO_SITE, 0), { error, record: record.record });
  }
}

function addRecord(batch: SampleBatch, context: number, time: number, record: Uint8Array): void {
  batch.details.set(batch.add(Item.Record, context, time, 0, NO_SITE, NO_SITE, 0), { record });
}

/** Tells the stacks when a thread starts, execs or ends. */
export function noteLifeEvent(record: WindowRecords, threads: Threads, job: Job, batch: SampleBatch): void {
  if (record.type === RecordType.Comm) {
    const comm = parseComm(record);
    // A timeless trace is decoded after all its thread's records, so an exec has no place in it.
    if (comm?.exec && job.decoding === "timed") threads.exec(comm, batch);
  } else if (record.type === RecordType.Fork || record.type === RecordType.Exit) {
    const task = parseTask(record);
    if (task && record.type === RecordType.Exit) threads.exit(task, batch);
    else if (task) threads.fork({ pid: task.parentPid, tid: task.parentTid }, task, batch);
  }
}
