import type { EventIndexes, SynthesizedKind, TraceContents } from "../../synth/events.js";
import type { ItraceOptions } from "../../synth/itrace-options.js";
import { PACKET_KINDS } from "../../synth/samples/packet-payloads.js";
import { type BusClock, PacketSamples } from "../../synth/samples/packet-samples.js";
import type { WindowState } from "../../synth/window-state.js";
import {
  type AttrFields,
  BranchSampleType,
  deriveAttr,
  type EventAttr,
  EventType,
  SampleType,
} from "../perf-data/attr.js";
import { HardwareEvent, MARK, MARK_BITS, PACKET_EVENT_TYPE } from "../perf-data/event-kinds.js";
import { defaultEventName } from "../perf-data/event-name.js";
import type { TraceSetup } from "../scan/trace-setup.js";
import type { Job } from "./job.js";

const FORMAT_VERSION = 1n;

/** Where perf starts the ids of its own synthesized events. */
const ID_OFFSET = 1_000_000_000n;

/** A sample has no field for branch flags, so they go in its stream id, which means nothing for a synthesized event. */
const COMMON_FIELDS =
  SampleType.Identifier | SampleType.Ip | SampleType.Tid | SampleType.Addr | SampleType.StreamId | SampleType.Period;

export function traceContentsOf({ hasPowerEvents, hasEventTrace, info }: TraceSetup): TraceContents {
  return {
    powerEvents: hasPowerEvents,
    eventTrace: hasEventTrace,
    interruptFlag: info.capEventTrace,
  };
}

/** The recorded events, followed by one for each kind. */
export function withSynthesizedEvents(
  recorded: readonly EventAttr[],
  kinds: readonly SynthesizedKind[],
  trace: TraceSetup,
  options: ItraceOptions,
  isTimeless: boolean,
): { events: EventAttr[]; indexes: EventIndexes } {
  const { excludeUser, excludeKernel, excludeHv, excludeHost, excludeGuest, sampleIdAll, readFormat } = trace.attr;
  const inherited = { excludeUser, excludeKernel, excludeHv, excludeHost, excludeGuest, sampleIdAll, readFormat };
  const sampleType = COMMON_FIELDS | (isTimeless ? 0 : SampleType.Time) | (trace.info.perCpuMmaps ? SampleType.Cpu : 0);
  const taken = new Set(recorded.flatMap((attr) => attr.ids));
  let id = (trace.attr.ids[0] ?? 0n) + ID_OFFSET;
  const events = [...recorded];
  const indexes: EventIndexes = {};
  for (const kind of kinds) {
    while (taken.has(id)) id++;
    const config2 = MARK | (FORMAT_VERSION << BigInt(MARK_BITS));
    const attr = deriveAttr(undefined, {
      ...inherited,
      ...fieldsOf(kind, sampleType, options),
      config2,
      name: kind,
      ids: [id++],
    });
    // These have the modifiers of the trace in their names, as in perf.
    if (kind === "branches" || kind === "instructions" || kind === "cycles") attr.name = defaultEventName(attr);
    indexes[kind] = events.push(attr) - 1;
  }
  return { events, indexes };
}

function fieldsOf(kind: SynthesizedKind, sampleType: number, options: ItraceOptions): Partial<AttrFields> {
  const ipc = options.ipc ? SampleType.Raw : 0;
  if (kind === "branches" || kind === "return") {
    const config = BigInt(HardwareEvent.Branches);
    // These come by the million, and a reader takes the attr's period where a sample has none.
    return { type: EventType.Hardware, config, samplePeriod: 1n, sampleType: (sampleType & ~SampleType.Period) | ipc };
  }
  const hasBranches = options.lastBranchDepth > 0;
  const stacks = (options.callchainDepth > 0 ? SampleType.Callchain : 0) | (hasBranches ? SampleType.BranchStack : 0);
  const isPeriodic = kind === "instructions" || kind === "cycles";
  const isPacket = !isPeriodic && kind !== "transactions";
  const counted = kind === "cycles" ? HardwareEvent.Cycles : HardwareEvent.Instructions;
  return {
    type: isPacket ? PACKET_EVENT_TYPE : EventType.Hardware,
    config: BigInt(isPacket ? PACKET_KINDS.indexOf(kind) : counted),
    samplePeriod: isPeriodic ? BigInt(options.period.length) : 1n,
    sampleType: sampleType | stacks | (isPacket ? SampleType.Raw : 0) | (isPeriodic ? ipc : 0),
    branchSampleType: hasBranches ? BranchSampleType.Any : 0,
  };
}

export function packetSamplesFor({ options, scan }: Job, windowState: WindowState): PacketSamples | undefined {
  const isWanted = options.ptwrites || options.power || options.interrupts;
  return isWanted && scan.trace ? new PacketSamples(busClockOf(scan.trace), windowState) : undefined;
}

/** The time stamp counter runs at the nominal ratio. */
function busClockOf({ info: { timeMult, timeShift }, clock: { nominalRatio } }: TraceSetup): BusClock {
  const ticksPerSecond = timeMult > 0 ? Math.floor((1e9 * 2 ** timeShift) / timeMult) : 0;
  return { nominalRatio, kilohertz: nominalRatio > 0 ? Math.floor(ticksPerSecond / nominalRatio / 1000) : 0 };
}
