import { joinAddress } from "../../decoder/code.js";
import { type Sideband, SidebandCollector } from "../machine/sideband.js";
import { type EventAttr, SampleType } from "../perf-data/attr.js";
import { type AuxtraceInfo, parseAuxtraceInfo, parseIntelPtInfo } from "../perf-data/auxtrace.js";
import { createIdentity, EventTable } from "../perf-data/event-table.js";
import { buildIdsOf } from "../perf-data/features.js";
import type { PerfData } from "../perf-data/open.js";
import { CpuMode, type Damage, RecordType } from "../perf-data/record.js";
import { RecordCursor } from "../perf-data/record-cursor.js";
import { type Extent, ExtentBuilder } from "./extents.js";
import { Moments } from "./moments.js";
import type { Queue } from "./queue.js";
import { QueueCollector } from "./queue-collector.js";
import { TimeOrigin } from "./time-origin.js";
import type { MomentRange } from "./time-ranges.js";
import { type TraceSetup, traceSetupOf } from "./trace-setup.js";

/** What one pass over a recording's records finds. It is plain data, is never changed, and is all that a worker needs. */
export interface Survey {
  readonly file: { readonly fd: number; readonly size: number; readonly name: string };
  readonly attrs: readonly EventAttr[];
  readonly features: ReadonlyMap<number, Uint8Array>;
  /** By path. */
  readonly buildIds: ReadonlyMap<string, string>;
  readonly originSeconds: number;
  /** Whether moments are times, and not offsets. */
  readonly isTimed: boolean;
  /** From the first time of any record to the last. */
  readonly span: MomentRange;
  readonly extents: readonly Extent[];
  readonly sideband: Sideband;
  /** The kind of hardware trace, if there is one. */
  readonly auxtraceType: number | undefined;
  /** Undefined unless the trace is Intel PT. */
  readonly trace: TraceSetup | undefined;
  readonly queues: readonly Queue[];
  readonly damage: readonly Damage[];
}

/** How many records are read between two chances for the event loop to run. */
const RECORDS_PER_TURN = 1 << 20;

/** Reads every record once, and skips the trace data. `pause` is awaited now and then. */
export async function surveyRecording(data: PerfData, pause: () => Promise<void>): Promise<Survey> {
  const { source, attrs, features } = data;
  const events = new EventTable(attrs);
  const isTimed = attrs.every((attr) => attr.sampleIdAll && attr.sampleType & SampleType.Time);
  const origin = findOrigin(data, events);
  const moments = new Moments(events, origin, isTimed);
  const extents = new ExtentBuilder();
  const sideband = new SidebandCollector();
  const queues = new QueueCollector();
  const cursor = new RecordCursor(source, data.dataStart, data.dataEnd);
  let auxtrace: AuxtraceInfo | undefined;
  const readSome = (): boolean => {
    for (let count = 0; count < RECORDS_PER_TURN; count++) {
      if (!cursor.next()) return false;
      const moment = moments.place(cursor);
      extents.add(cursor, cursor.position + cursor.size + cursor.payloadSize, moment);
      sideband.add(cursor, moments.identity, moment);
      queues.add(cursor, moments.identity);
      if (cursor.type === RecordType.AuxtraceInfo) auxtrace ??= parseAuxtraceInfo(cursor);
    }
    return true;
  };
  while (readSome()) await pause();
  const info = auxtrace && parseIntelPtInfo(auxtrace);
  const trace = info && traceSetupOf(info, attrs, origin);
  const hostIds = buildIdsOf(features).filter(({ cpuMode }) => cpuMode < CpuMode.GuestKernel);
  return {
    file: { fd: source.fd, size: source.size, name: source.name },
    attrs,
    features,
    buildIds: new Map(hostIds.map(({ path, buildId }) => [path, buildId])),
    originSeconds: origin.seconds,
    isTimed,
    span: extents.span,
    extents: extents.extents,
    sideband: sideband.finish(),
    auxtraceType: auxtrace?.type,
    trace,
    queues: trace ? queues.finish(source, trace.info.snapshotMode) : [],
    damage: [...data.damage, ...cursor.damage].sort((a, b) => a.offset - b.offset),
  };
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
