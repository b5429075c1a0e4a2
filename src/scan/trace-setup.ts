import type { ClockSettings } from "../../decoder/packets/clock.js";
import type { TimeConversion } from "../../synth/timebase.js";
import type { EventAttr } from "../perf-data/attr.js";
import type { IntelPtInfo } from "../perf-data/auxtrace.js";
import type { TimeOrigin } from "../perf-data/time-origin.js";
import type { Cpu } from "./cpuid.js";

/** How a trace was recorded. */
export interface TraceSetup {
  readonly info: IntelPtInfo;
  /** The event that recorded it. */
  readonly attr: EventAttr;
  readonly clock: ClockSettings;
  /** Undefined if the trace has no time stamps, or nothing relates them to those of the records. */
  readonly conversion: TimeConversion | undefined;
  readonly returnCompression: boolean;
  readonly hasBranches: boolean;
  /** False if conditional branches and compressed returns leave no trace. */
  readonly hasTnt: boolean;
  readonly hasEventTrace: boolean;
  readonly hasPowerEvents: boolean;
  readonly isCycleAccurate: boolean;
  /** Linux does not offer this filter, but other tracers do. */
  readonly mayFilterByCr3: boolean;
  /** Undefined unless it is known to be Intel's. */
  readonly cpu: Cpu | undefined;
}

/** Without this bit of the config, the kernel turns branch packets on whatever the config says. */
const PASS_THROUGH = 1n;
const POWER_EVENTS = 1n << 4n;
const CR3_FILTER = 1n << 7n;
const BRANCH_ENABLE = 1n << 13n;
const EVENT_TRACE = 1n << 31n;
const NO_TNT = 1n << 55n;

/** The kernel's conversion from TSC values to the records' times. AUXTRACE_INFO and TIME_CONV both give it. */
type TscClock = Pick<IntelPtInfo, "capUserTimeZero" | "timeMult" | "timeShift" | "timeZero">;

export function firstUsableClock(...clocks: (TscClock | undefined)[]): TscClock | undefined {
  const clock = clocks.find((it) => it && isUsable(it));
  return (
    clock && { capUserTimeZero: true, timeMult: clock.timeMult, timeShift: clock.timeShift, timeZero: clock.timeZero }
  );
}

function isUsable({ capUserTimeZero, timeMult, timeShift }: TscClock): boolean {
  return capUserTimeZero && timeMult > 0 && timeMult < 2 ** 32 && timeShift <= 32;
}

/** Undefined if no event recorded the trace. */
export function traceSetupOf(
  info: IntelPtInfo,
  attrs: readonly EventAttr[],
  origin: TimeOrigin,
  cpu: Cpu | undefined,
): TraceSetup | undefined {
  const attr = attrs.find(({ type }) => type === info.pmuType);
  if (!attr) return undefined;
  const { config } = attr;
  const isConvertible = isUsable(info);
  const tscOrigin = isConvertible ? tscOriginOf(info, origin) : 0n;
  const lowestMtcBit = info.mtcFreqBits & -info.mtcFreqBits;
  return {
    info,
    attr,
    clock: {
      originHigh: Number((tscOrigin >> 32n) & 0xffffffn),
      mtcPeriod: lowestMtcBit ? Number(((config & info.mtcFreqBits) / lowestMtcBit) & 15n) : 0,
      tscPerCrystal: [info.tscCtcNumerator, info.tscCtcDenominator],
      nominalRatio: (info.maxNonTurboRatio || ratioOfTsc(info)) & 0xff,
    },
    conversion: isConvertible && config & info.tscBit ? conversionOf(info, tscOrigin, origin) : undefined,
    returnCompression: !(config & info.noRetCompBit),
    hasBranches: !(config & PASS_THROUGH) || (config & BRANCH_ENABLE) !== 0n,
    hasTnt: !(config & NO_TNT),
    hasEventTrace: (config & EVENT_TRACE) !== 0n,
    hasPowerEvents: (config & POWER_EVENTS) !== 0n,
    isCycleAccurate: (config & info.cycBit) !== 0n,
    mayFilterByCr3: (config & CR3_FILTER) !== 0n,
    cpu,
  };
}

/** The TSC runs at the nominal frequency, and the bus at 100 MHz. */
function ratioOfTsc({ timeMult, timeShift }: IntelPtInfo): number {
  return timeMult > 0 ? Math.round((10 * 2 ** timeShift) / timeMult) : 0;
}

/**
 * A multiple of 2^32 ticks near the origin. The kernel's arithmetic wraps at 64 bits, so `timeZero` may be negative.
 */
function tscOriginOf({ timeZero, timeShift, timeMult }: IntelPtInfo, origin: TimeOrigin): bigint {
  const ticks = (BigInt.asIntN(64, origin.nanoseconds - timeZero) << BigInt(timeShift)) / BigInt(timeMult);
  return (ticks >> 32n) << 32n;
}

function conversionOf(info: IntelPtInfo, tscOrigin: bigint, origin: TimeOrigin): TimeConversion {
  const zero = info.timeZero + (tscOrigin >> BigInt(info.timeShift)) * BigInt(info.timeMult);
  return {
    shift: info.timeShift,
    multiplier: info.timeMult,
    zero: Number(BigInt.asIntN(64, zero - origin.nanoseconds)),
  };
}
