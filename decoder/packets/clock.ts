import { DecoderF64, DecoderI32 } from "../wasm/registers.js";
import { Leap } from "./leap.js";
import { Packet } from "./packet.js";
import { PacketType } from "./packet-type.js";
import { LOOKAHEAD, type TraceBuffer } from "./trace-buffer.js";

export interface ClockSettings {
  /** Bits 32 to 55 of the TSC value that counts as tick 0. Ticks near it are exact in a double. */
  readonly originHigh: number;
  /** MTC packets come every `2 ** mtcPeriod` crystal ticks. */
  readonly mtcPeriod: number;
  /** The ratio of TSC ticks to crystal ticks, or 0 and 0 if it is unknown. */
  readonly tscPerCrystal: readonly [numerator: number, denominator: number];
  /** The core:bus ratio at which a cycle lasts one tick, or 0 if it is unknown. */
  readonly nominalRatio: number;
}

/** By how many ticks a TSC packet may trail the MTC and CYC packets before it. */
export const MAX_TSC_SLIP = 4096;

/** A cycle that seems this much longer than the core's frequency explains means that the core stood still. */
const MAX_CYCLE_SLOWDOWN = 1.25;

/** Packets after which cycles no longer measure the time to the next MTC. */
const PAUSES = new Set([
  PacketType.Invalid,
  PacketType.Incomplete,
  PacketType.Tsc,
  PacketType.Tma,
  PacketType.TipDisable,
  PacketType.TraceStop,
  PacketType.ExecutionStop,
  PacketType.Mwait,
  PacketType.PowerEntry,
  PacketType.PowerExit,
  PacketType.Overflow,
]);

/** The ticks that a TSC packet's 56 bits stand for. The counter may have wrapped since the origin. */
export function ticksOfTsc(low: number, high: number, originHigh: number): number {
  return (((high - originHigh) << 8) >> 8) * 2 ** 32 + (low >>> 0);
}

/** Turns timing packets into TSC ticks since the origin. */
export class Clock {
  /** Minus infinity until the first TSC packet. */
  now = Number.NEGATIVE_INFINITY;
  /** The core:bus ratio, or 0 until a CBR packet gives it. */
  ratio = 0;

  private tsc = Number.NEGATIVE_INFINITY;
  /** The time of the MTC period in which the last TMA fell; NaN while MTC packets have nothing to count from. */
  private mtcOrigin = Number.NaN;
  private mtcPeriods = 0;
  private lastMtc = 0;
  /** The bits of `lastMtc` that are known. A TMA gives only 16 bits of the crystal counter. */
  private mtcMask = 0xff;
  private cycleOrigin = Number.NEGATIVE_INFINITY;
  private cycles = 0;
  private ticksPerCycle = 0;
  private readonly periodNumerator: number;
  private readonly denominator: number;
  private readonly ahead = new Packet();

  constructor(private readonly settings: ClockSettings) {
    const [numerator, denominator] = settings.tscPerCrystal;
    const period = numerator * 2 ** settings.mtcPeriod;
    const divides = period % denominator === 0;
    this.periodNumerator = divides ? period / denominator : period;
    this.denominator = divides ? 1 : denominator;
  }

  setTsc(low: number, high: number): void {
    this.tsc = ticksOfTsc(low, high, this.settings.originHigh);
    if (this.tsc > this.now || this.now - this.tsc > MAX_TSC_SLIP) this.now = this.tsc;
    this.mtcOrigin = Number.NaN;
    this.restartCycles(this.tsc);
  }

  /** A TMA ties the crystal counter to the TSC packet before it. */
  alignCrystal(low: number, high: number): void {
    const { mtcPeriod, tscPerCrystal } = this.settings;
    if (tscPerCrystal[0] === 0 || tscPerCrystal[1] === 0) return;
    const crystal = low & 0xffff;
    const fastCounter = (low >>> 24) | ((high & 1) << 8);
    const intoPeriod = crystal & ((1 << mtcPeriod) - 1);
    this.mtcOrigin = this.tsc - fastCounter - Math.floor((intoPeriod * tscPerCrystal[0]) / tscPerCrystal[1]);
    this.mtcPeriods = 0;
    this.lastMtc = crystal >> mtcPeriod;
    this.mtcMask = (0xffff >> mtcPeriod) & 0xff;
  }

  advanceToMtc(payload: number): void {
    this.mtcPeriods += ((payload - this.lastMtc - 1) & this.mtcMask) + 1;
    this.lastMtc = payload;
    this.mtcMask = 0xff;
    const time = this.timeAfter(this.mtcPeriods);
    if (time > this.now) this.now = time;
  }

  /** The crystal counter may have gone round unseen. */
  loseCrystal(): void {
    this.mtcOrigin = Number.NaN;
  }

  setRatio(ratio: number): void {
    if (ratio === this.ratio) return;
    this.ratio = ratio;
    this.restartCycles(this.now);
  }

  addCycles(count: number): void {
    const time = this.timeAfterCycles(count);
    this.cycles += count;
    if (time > this.now) this.now = time;
  }

  timeAfterCycles(count: number): number {
    return this.cycleOrigin + Math.floor((this.cycles + count) * this.ticksPerCycle);
  }

  /** Whether a time is far from the clock's. What `now` keeps from before the last TSC makes no difference. */
  leapsTo(time: number): boolean {
    return Math.abs(time - Math.max(this.now, this.tsc + MAX_TSC_SLIP)) > Leap.Ticks;
  }

  /**
   * Call after an MTC that had a CYC right before it, which pins the cycle count to the crystal. The core's real speed
   * differs from its ratio, so the cycles up to the next such MTC are spread over the time that they really took.
   */
  calibrateCycles(trace: TraceBuffer): void {
    if (Number.isNaN(this.mtcOrigin)) return;
    this.restartCycles(this.now);
    const measured = this.measureCycle(trace.bytes, trace.at, Math.min(trace.end, trace.at + LOOKAHEAD));
    const isPlausible = this.ticksPerCycle === 0 || measured <= this.ticksPerCycle * MAX_CYCLE_SLOWDOWN;
    if (measured > 0 && isPlausible) this.ticksPerCycle = measured;
  }

  /** How far the true time may be past a `time` that this clock gave: unknown, unless MTC packets keep it going. */
  greatestLagAt(time: number): number {
    if (Number.isNaN(this.mtcOrigin) || time <= this.tsc + MAX_TSC_SLIP) return Number.POSITIVE_INFINITY;
    return (2 * this.periodNumerator) / this.denominator + MAX_TSC_SLIP;
  }

  /** The ticks that `instructions` are taken to need where no packet tells: two cycles each, as in perf. */
  estimate(instructions: number): number {
    const { nominalRatio } = this.settings;
    if (this.ratio === 0 || nominalRatio === 0) return 2 * instructions;
    return Math.floor((2 * instructions * nominalRatio) / this.ratio);
  }

  /** Puts its state in the registers of the fast path. */
  storeState(words: Int32Array, doubles: Float64Array): void {
    words[DecoderI32.LastMtc] = this.lastMtc;
    words[DecoderI32.MtcMask] = this.mtcMask;
    words[DecoderI32.MtcPeriod] = this.settings.mtcPeriod;
    words[DecoderI32.OriginHigh] = this.settings.originHigh;
    doubles[DecoderF64.Tsc] = this.tsc;
    doubles[DecoderF64.MaxTscSlip] = MAX_TSC_SLIP;
    doubles[DecoderF64.Now] = this.now;
    doubles[DecoderF64.MtcOrigin] = this.mtcOrigin;
    doubles[DecoderF64.MtcPeriods] = this.mtcPeriods;
    doubles[DecoderF64.MtcNumerator] = this.periodNumerator;
    doubles[DecoderF64.MtcDenominator] = this.denominator;
    doubles[DecoderF64.CycleOrigin] = this.cycleOrigin;
    doubles[DecoderF64.Cycles] = this.cycles;
    doubles[DecoderF64.TicksPerCycle] = this.ticksPerCycle;
    doubles[DecoderF64.Ratio] = this.ratio;
    doubles[DecoderF64.NominalRatio] = this.settings.nominalRatio;
    doubles[DecoderF64.MaxCycleSlowdown] = MAX_CYCLE_SLOWDOWN;
  }

  loadState(words: Int32Array, doubles: Float64Array): void {
    this.lastMtc = words[DecoderI32.LastMtc];
    this.mtcMask = words[DecoderI32.MtcMask];
    this.now = doubles[DecoderF64.Now];
    this.tsc = doubles[DecoderF64.Tsc];
    this.mtcOrigin = doubles[DecoderF64.MtcOrigin];
    this.mtcPeriods = doubles[DecoderF64.MtcPeriods];
    this.cycleOrigin = doubles[DecoderF64.CycleOrigin];
    this.cycles = doubles[DecoderF64.Cycles];
    this.ticksPerCycle = doubles[DecoderF64.TicksPerCycle];
  }

  private timeAfter(periods: number): number {
    const scaled = periods * this.periodNumerator;
    return this.mtcOrigin + (this.denominator === 1 ? scaled : Math.floor(scaled / this.denominator));
  }

  private restartCycles(origin: number): void {
    this.cycleOrigin = origin;
    this.cycles = 0;
    this.ticksPerCycle = this.ratio === 0 ? 0 : this.settings.nominalRatio / this.ratio;
  }

  /** Ticks per cycle from here to the next MTC with a CYC, or 0 if that cannot be told. */
  private measureCycle(bytes: Uint8Array, from: number, end: number): number {
    const { ahead } = this;
    let cycles = 0;
    let periods = this.mtcPeriods;
    let lastMtc = this.lastMtc;
    let previous = PacketType.Mtc;
    for (let at = from; at < end; at += ahead.size) {
      // Every packet of a cycle-accurate trace passes here, so the two commonest go round the parser.
      const opcode = bytes[at];
      const isShortCyc = (opcode & 7) === 3;
      if (isShortCyc || ((opcode & 1) === 0 && opcode > 2 && ahead.itemSize === 0)) {
        cycles += isShortCyc ? opcode >> 3 : 0;
        previous = isShortCyc ? PacketType.Cyc : PacketType.Tnt;
        ahead.size = 1;
        continue;
      }
      const type = ahead.parse(bytes, at, end);
      if (type === PacketType.Cyc) cycles += ahead.low >>> 0;
      else if (type === PacketType.Mtc) {
        periods += ((ahead.low - lastMtc - 1) & 0xff) + 1;
        lastMtc = ahead.low;
        if (previous === PacketType.Cyc) return cycles > 0 ? (this.timeAfter(periods) - this.now) / cycles : 0;
      } else if (type !== PacketType.Tnt && PAUSES.has(type)) break;
      if (type !== PacketType.Pad) previous = type;
    }
    return 0;
  }
}
