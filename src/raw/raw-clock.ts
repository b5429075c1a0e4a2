import { joinAddress } from "../../decoder/code/address-space.js";
import { type SyncPoint, SyncPointFinder } from "../../decoder/packets/psb.js";
import type { ByteSource } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import { KnownPsbs } from "../scan/queues/known-psbs.js";
import { sourceOfRange } from "../scan/queues/queue.js";
import type { RawTraceOptions } from "./options.js";

/** Nanoseconds are `ticks * multiplier >> shift`. */
export interface RawClock {
  readonly shift: number;
  readonly multiplier: number;
  /** The times of the first and the last PSB. */
  readonly span: readonly bigint[];
}

/** Undefined for a trace that is to be decoded without times. */
export function clockOf(trace: ByteSource, name: string, options: RawTraceOptions): RawClock | undefined {
  const { tscHz, mtcPeriod, tscCtcRatio, nominalRatio } = options;
  checkRange("the TSC frequency", tscHz, 1e6, 1e11);
  checkRange("the MTC period", mtcPeriod, 0, 15);
  checkRange("the nominal ratio", nominalRatio, 1, 255);
  for (const part of tscCtcRatio ?? []) checkRange("each part of the TSC:CTC ratio", part, 1, 2 ** 32 - 1);
  if ((mtcPeriod === undefined) !== (tscCtcRatio === undefined))
    throw new ItraceError("USAGE", "MTC packets need both the MTC period and the TSC:CTC ratio");
  if (tscHz === undefined) {
    if (mtcPeriod === undefined && nominalRatio === undefined) return undefined;
    throw new ItraceError("USAGE", "the clock's other parameters need the TSC frequency (--tsc-hz)");
  }
  // The largest shift that keeps the multiplier within 32 bits, as the kernel chooses it.
  const shift = Math.min(32, 31 - Math.floor(Math.log2(1e9 / tscHz)));
  const multiplier = Math.floor((1e9 / tscHz) * 2 ** shift);
  const ticks = firstAndLastTsc(trace);
  if (ticks.length === 0) throw new ItraceError("USAGE", `${name} has no TSC packets, so it takes no TSC frequency`);
  return { shift, multiplier, span: ticks.map((it) => (it * BigInt(multiplier)) >> BigInt(shift)) };
}

function checkRange(what: string, value: number | undefined, lowest: number, highest: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= lowest && value <= highest)) return;
  throw new ItraceError("USAGE", `${what} must be a whole number from ${lowest} to ${highest}, not ${value}`);
}

function firstAndLastTsc(trace: ByteSource): bigint[] {
  const { size } = trace;
  const psbs = new KnownPsbs(sourceOfRange(trace, { offset: 0, size }), new SyncPointFinder());
  const first = firstTscOf(psbs.within(0, size));
  return first === undefined ? [] : [first, firstTscOf(psbs.backFrom(size, 0)) ?? first];
}

function firstTscOf(psbs: Iterable<SyncPoint>): bigint | undefined {
  for (const { tsc } of psbs) if (tsc) return joinAddress(tsc.low, tsc.high);
  return undefined;
}
