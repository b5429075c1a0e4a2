import type { ClockSettings } from "../../decoder/clock.js";
import type { TimeConversion } from "../../synth/timebase.js";
import type { EventAttr } from "../perf-data/attr.js";
import type { IntelPtInfo } from "../perf-data/auxtrace.js";
import type { TimeOrigin } from "./time-origin.js";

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
}

/** Without this bit of the config, the kernel turns branch packets on whatever the config says. */
const PASS_THROUGH = 1n;
const BRANCH_ENABLE = 1n << 13n;

/** Undefined if no event recorded the trace. */
export function traceSetupOf(
  info: IntelPtInfo,
  attrs: readonly EventAttr[],
  origin: TimeOrigin,
): TraceSetup | undefined {
  const attr = attrs.find(({ type }) => type === info.pmuType);
  if (!attr) return undefined;
  const { config } = attr;
  const isConvertible = info.capUserTimeZero && info.timeMult > 0 && info.timeShift <= 32;
  const tscOrigin = isConvertible ? tscOriginOf(info, origin) : 0n;
  const lowestMtcBit = info.mtcFreqBits & -info.mtcFreqBits;
  return {
    info,
    attr,
    clock: {
      originHigh: Number((tscOrigin >> 32n) & 0xffffffn),
      mtcPeriod: lowestMtcBit ? Number(((config & info.mtcFreqBits) / lowestMtcBit) & 15n) : 0,
      tscPerCrystal: [info.tscCtcNumerator, info.tscCtcDenominator],
      nominalRatio: info.maxNonTurboRatio,
    },
    conversion: isConvertible && config & info.tscBit ? conversionOf(info, tscOrigin, origin) : undefined,
    returnCompression: !(config & info.noRetCompBit),
    hasBranches: !(config & PASS_THROUGH) || (config & BRANCH_ENABLE) !== 0n,
  };
}

/** A multiple of 2^32 ticks near the origin. The kernel's arithmetic wraps at 64 bits, so `timeZero` may be negative. */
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
