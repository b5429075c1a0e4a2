import { joinAddress } from "../../decoder/code/address-space.js";
import type { OpenFile } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import type { Moment } from "../machine/history.js";
import type { MachineInputs } from "../machine/inputs.js";
import { SidebandCollector } from "../machine/sideband.js";
import { SampleType } from "../perf-data/attr.js";
import { type IntelPtInfo, parseAuxtraceInfo, parseIntelPtInfo } from "../perf-data/auxtrace.js";
import { createIdentity, EventTable } from "../perf-data/event-table.js";
import { buildIdsOf, cpuidOf } from "../perf-data/features.js";
import { countLosses, type LossCounts, noLosses } from "../perf-data/losses.js";
import type { PerfData } from "../perf-data/open.js";
import { CpuMode, type Damage, RecordType } from "../perf-data/record.js";
import { RecordCursor } from "../perf-data/record-cursor.js";
import { parseTimeConv, type TimeConv } from "../perf-data/sideband.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import { type Cpu, cpuOf } from "./cpuid.js";
import { AuxSamples } from "./queues/aux-samples.js";
import type { Queue } from "./queues/queue.js";
import { QueueCollector, queuesOfSamples } from "./queues/queue-collector.js";
import { type RecordRange, RecordRangeBuilder } from "./record-index.js";
import { RecordOrder } from "./record-order.js";
import { findSchedSwitch, type SchedSwitch } from "./sched-switch.js";
import type { MomentRange } from "./time-ranges.js";
import { firstUsableClock, type TraceSetup, traceSetupOf } from "./trace-setup.js";

/**
 * What one pass over a recording's records finds. It is plain data, is never changed, and is all that a worker needs.
 */
export interface Scan extends MachineInputs {
  readonly file: OpenFile;
  /** From the first time of any record to the last. */
  readonly span: MomentRange;
  readonly recordRanges: readonly RecordRange[];
  /** The kind of hardware trace, if there is one. */
  readonly auxtraceType: number | undefined;
  /** Undefined unless the trace is Intel PT. */
  readonly trace: TraceSetup | undefined;
  readonly queues: readonly Queue[];
  readonly damage: readonly Damage[];
  readonly losses: LossCounts;
}

/** The value of `haveSchedSwitch` that says that a tracepoint tells of switches. */
const BY_TRACEPOINT = 1;

/** How many records are read between two chances for the event loop to run. */
const RECORDS_PER_PAUSE = 1 << 20;
/** Every worker holds each of these in memory. */
const MAX_CHANGES = 1 << 21;
const MAX_QUEUES = 1 << 16;

/** Reads every record once, and skips the trace data. `pause` is awaited now and then. */
export async function scanRecording(
  data: PerfData,
  pause: () => Promise<void>,
  cpuid = cpuidOf(data.features),
): Promise<Scan> {
  const events = new EventTable(data.attrs);
  const scanner = new Scanner(data, events, findSchedSwitch(events, data.features));
  while (scanner.readSome()) await pause();
  return scanner.finish(cpuOf(cpuid));
}

class Scanner {
  private readonly isTimed: boolean;
  private readonly origin: TimeOrigin;
  private readonly order: RecordOrder;
  private readonly cursor: RecordCursor;
  private readonly recordRanges = new RecordRangeBuilder();
  private readonly sideband = new SidebandCollector();
  private readonly queues = new QueueCollector();
  private readonly losses = noLosses();
  private readonly auxSamples: AuxSamples | undefined;
  private auxtraceType: number | undefined;
  private info: IntelPtInfo | undefined;
  private timeConv: TimeConv | undefined;

  constructor(
    private readonly data: PerfData,
    events: EventTable,
    private readonly schedSwitch: SchedSwitch | undefined,
  ) {
    const { attrs } = data;
    this.isTimed = attrs.every((attr) => attr.sampleIdAll && attr.sampleType & SampleType.Time);
    this.origin = findOrigin(data, events);
    this.order = new RecordOrder(events, this.origin, this.isTimed);
    this.cursor = new RecordCursor(data.source, data.dataStart, data.dataEnd);
    this.auxSamples = attrs.some((attr) => attr.sampleType & SampleType.Aux) ? new AuxSamples(events) : undefined;
  }

  /** Returns false at the end. */
  readSome(): boolean {
    const { cursor, order, recordRanges, sideband, queues } = this;
    for (let count = 0; count < RECORDS_PER_PAUSE; count++) {
      if (!cursor.next()) return false;
      const moment = order.momentOf(cursor);
      recordRanges.add(cursor, cursor.payloadSize, moment);
      if (cursor.type === RecordType.Sample) {
        if (this.info) this.readSample(moment);
      } else {
        sideband.add(cursor, order.identity, moment);
        queues.add(cursor, order.identity);
        countLosses(this.losses, cursor);
        if (cursor.type >= RecordType.FirstUser) this.readDescription();
        if (sideband.count > MAX_CHANGES) throw this.tooMany(MAX_CHANGES, "records of threads and mappings");
        if (queues.count > MAX_QUEUES) throw this.tooMany(MAX_QUEUES, "trace buffers");
      }
    }
    return true;
  }

  finish(cpu: Cpu | undefined): Scan {
    const { data, info, origin, isTimed, recordRanges } = this;
    const { source, attrs, features } = data;
    const tscClock = firstUsableClock(info, this.timeConv);
    const trace = info && traceSetupOf({ ...info, ...tscClock }, attrs, origin, cpu);
    const hostIds = buildIdsOf(features).filter(({ cpuMode }) => cpuMode < CpuMode.GuestKernel);
    return {
      file: source.file,
      attrs,
      features,
      buildIds: new Map(hostIds.map(({ path, buildId }) => [path, buildId])),
      originSeconds: origin.seconds,
      isTimed,
      tscClock,
      span: recordRanges.span,
      recordRanges: recordRanges.recordRanges,
      sideband: this.sideband.finish(trace?.attr.excludeKernel === false),
      auxtraceType: this.auxtraceType,
      trace,
      queues: trace ? this.queuesOf(trace) : [],
      damage: [...data.damage, ...this.cursor.damage].sort((a, b) => a.offset - b.offset),
      losses: this.losses,
    };
  }

  private tooMany(limit: number, what: string): ItraceError {
    return new ItraceError("LIMIT", `${this.data.source.name} has more than ${limit} ${what}`);
  }

  private queuesOf({ info, conversion }: TraceSetup): Queue[] {
    const { source } = this.data;
    const sampled = queuesOfSamples(source, this.auxSamples?.rings ?? [], this.isTimed && conversion !== undefined);
    return [...this.queues.finish(source, info.snapshotMode), ...sampled];
  }

  private readSample(moment: Moment): void {
    const { cursor, schedSwitch } = this;
    const { attr, cpu } = this.order.identity;
    if (attr === schedSwitch?.attr && this.info?.haveSchedSwitch === BY_TRACEPOINT) {
      const tid = schedSwitch.nextTid(cursor);
      if (tid !== undefined) this.sideband.announce(cpu, moment, tid);
    } else this.auxSamples?.addSample(cursor, moment);
  }

  private readDescription(): void {
    const { cursor } = this;
    if (cursor.type === RecordType.IdIndex) this.auxSamples?.addIndex(cursor);
    else if (cursor.type === RecordType.TimeConv) this.timeConv ??= parseTimeConv(cursor);
    else if (cursor.type === RecordType.AuxtraceInfo && this.auxtraceType === undefined) {
      const auxtrace = parseAuxtraceInfo(cursor);
      const info = auxtrace && parseIntelPtInfo(auxtrace);
      this.auxtraceType = auxtrace?.type;
      this.info = info;
    }
  }
}

/** Takes the middle one of the first few times, so that one damaged record cannot spoil all others. */
function findOrigin({ source, attrs, dataStart, dataEnd }: PerfData, events: EventTable): TimeOrigin {
  const times: bigint[] = [];
  const identity = createIdentity();
  const cursor = new RecordCursor(source, dataStart, dataEnd);
  const hasTimes = attrs.some((attr) => attr.sampleType & SampleType.Time);
  while (hasTimes && times.length < 5 && cursor.next()) {
    events.readIdentity(cursor, identity);
    if (identity.hasTime && identity.timeLow + identity.timeHigh > 0)
      times.push(joinAddress(identity.timeLow, identity.timeHigh));
  }
  return TimeOrigin.near(times.sort((a, b) => Number(a - b))[times.length >> 1] ?? 0n);
}
