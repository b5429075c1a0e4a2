// AssemblyScript. Takes MTC and CYC packets as `Clock` would.

import { Leap } from "../packets/leap";
import { PacketType } from "../packets/packet-type";
import { reschedule } from "./counter.as";
import {
  bitsAt,
  cyclesAt,
  cycSize,
  DISABLE,
  isEnable,
  isFup,
  isTip,
  MTC,
  NO_BITS,
  tipSize,
  tntSize,
} from "./packets.as";
import { DecoderF64, DecoderI32, Limit, State } from "./registers";
import { double, notePacket, setDouble, setWord, word } from "./state.as";

const MTC_SIZE = 2;
const OVERFLOW = 0xf302;

/** Takes the time of a timing packet, unless that reaches the limit. */
function moveClock(time: f64): bool {
  if (time >= double(DecoderF64.TimeLimit)) return false;
  if (time > double(DecoderF64.Now)) {
    setDouble(DecoderF64.Now, time);
    if (time > double(DecoderF64.RowTime)) setDouble(DecoderF64.RowTime, time);
  }
  setDouble(DecoderF64.CountAtClock, double(DecoderF64.InstructionsBefore) + <f64>word(DecoderI32.Executed));
  if (word(DecoderI32.State) < State.Disabled) inline.always(reschedule());
  return true;
}

function timeAfter(periods: f64): f64 {
  const scaled = periods * double(DecoderF64.MtcNumerator);
  const denominator = double(DecoderF64.MtcDenominator);
  return double(DecoderF64.MtcOrigin) + (denominator === 1 ? scaled : floor(scaled / denominator));
}

function advanceToMtc(payload: i32): bool {
  const periods =
    double(DecoderF64.MtcPeriods) + <f64>(((payload - word(DecoderI32.LastMtc) - 1) & word(DecoderI32.MtcMask)) + 1);
  if (!inline.always(moveClock(inline.always(timeAfter(periods))))) return false;
  setDouble(DecoderF64.MtcPeriods, periods);
  setWord(DecoderI32.LastMtc, payload);
  setWord(DecoderI32.MtcMask, 0xff);
  inline.always(notePacket(PacketType.Mtc));
  return true;
}

/** As `ticksOfTsc`, for the packet at `at`. */
function ticksOfTsc(at: i32): f64 {
  const sinceOrigin = (load<i64>(at) >>> 8) - ((<i64>word(DecoderI32.OriginHigh)) << 32);
  return <f64>((sinceOrigin << 8) >> 8);
}

/** Whether a TSC packet neither takes the time back, but for the usual slip, nor far ahead or to the limit. */
export function mayTakeTsc(at: i32): bool {
  const ticks = ticksOfTsc(at);
  const time = max(ticks, double(DecoderF64.Now));
  const isInOrder = time - ticks <= double(DecoderF64.MaxTscSlip) && time >= double(DecoderF64.RowTime);
  return isInOrder && time <= double(DecoderF64.Now) + Leap.Ticks && time < double(DecoderF64.TimeLimit);
}

/** As `Clock.setTsc`, once `mayTakeTsc` has agreed. */
export function takeTsc(at: i32): void {
  const ticks = ticksOfTsc(at);
  const ratio = double(DecoderF64.Ratio);
  moveClock(ticks);
  setDouble(DecoderF64.Tsc, ticks);
  setDouble(DecoderF64.MtcOrigin, NaN);
  setDouble(DecoderF64.CycleOrigin, ticks);
  setDouble(DecoderF64.Cycles, 0);
  setDouble(DecoderF64.TicksPerCycle, ratio === 0 ? 0 : double(DecoderF64.NominalRatio) / ratio);
}

/** As `Clock.alignCrystal`, for the TMA packet at `at`. */
export function alignCrystal(at: i32): void {
  if (!(double(DecoderF64.MtcNumerator) > 0 && double(DecoderF64.MtcDenominator) > 0)) return;
  const period = word(DecoderI32.MtcPeriod);
  const crystal = <i32>load<u16>(at, 2);
  const fastCounter = <f64>(load<u16>(at, 5) & 0x1ff);
  const intoPeriod = <f64>(crystal & ((1 << period) - 1)) / <f64>(1 << period);
  const sinceMtc = floor((intoPeriod * double(DecoderF64.MtcNumerator)) / double(DecoderF64.MtcDenominator));
  setDouble(DecoderF64.MtcOrigin, double(DecoderF64.Tsc) - fastCounter - sinceMtc);
  setDouble(DecoderF64.MtcPeriods, 0);
  setWord(DecoderI32.LastMtc, crystal >> period);
  setWord(DecoderI32.MtcMask, (0xffff >> period) & 0xff);
}

/** Returns the size of the packet, or 0 if it is left alone, as is one right after a CYC. */
export function takeMtc(at: i32): i32 {
  if (word(DecoderI32.Previous) === PacketType.Cyc) return 0;
  return inline.always(advanceToMtc(load<u8>(at, 1))) ? MTC_SIZE : 0;
}

/** As `takeMtc`. */
export function takeCyc(at: i32): i32 {
  const size = inline.always(cycSize(at));
  // The bytes of an overflow packet may be just that, at the end of a CYC (SKD007).
  if (size === 0 || load<u16>(at + size - 1) === OVERFLOW) return 0;
  const cycles = double(DecoderF64.Cycles) + <f64>inline.always(cyclesAt(at, size));
  const time = double(DecoderF64.CycleOrigin) + floor(cycles * double(DecoderF64.TicksPerCycle));
  if (time > double(DecoderF64.Now) + Leap.Ticks) return 0;
  if (!inline.always(moveClock(time))) return 0;
  setDouble(DecoderF64.Cycles, cycles);
  inline.always(notePacket(PacketType.Cyc));
  return size;
}

/** Takes the MTC at `at`, after which `cycles` last for `periods`. No cycles mean that this is not known. */
function calibrate(at: i32, cycles: f64, periods: i32): i32 {
  if (!advanceToMtc(load<u8>(at, 1))) return 0;
  const nominal = double(DecoderF64.Ratio) === 0 ? 0 : double(DecoderF64.NominalRatio) / double(DecoderF64.Ratio);
  const measured =
    cycles > 0 ? (timeAfter(double(DecoderF64.MtcPeriods) + <f64>periods) - double(DecoderF64.Now)) / cycles : 0;
  const isPlausible = nominal === 0 || measured <= nominal * double(DecoderF64.MaxCycleSlowdown);
  setDouble(DecoderF64.CycleOrigin, double(DecoderF64.Now));
  setDouble(DecoderF64.Cycles, 0);
  setDouble(DecoderF64.TicksPerCycle, measured > 0 && isPlausible ? measured : nominal);
  return MTC_SIZE;
}

/** As `takeMtc`, for one right after a CYC. It looks ahead to the next such pair, as `Clock.calibrateCycles` does. */
export function takeCalibratingMtc(start: i32): i32 {
  if (!(double(DecoderF64.MtcOrigin) > -Infinity)) return 0;
  const end = min(word(DecoderI32.End), start + Limit.Lookahead);
  let cycles: f64 = 0;
  let periods = 0;
  let lastMtc = <i32>load<u8>(start, 1);
  let followsCyc = false;
  for (let at = start + MTC_SIZE, size = 1; size !== 0 && at < end; at += size) {
    const opcode = <i32>load<u8>(at);
    if (opcode === MTC) {
      periods += ((<i32>load<u8>(at, 1) - lastMtc - 1) & 0xff) + 1;
      lastMtc = load<u8>(at, 1);
      if (followsCyc) return calibrate(start, cycles, periods);
      size = MTC_SIZE;
    } else if ((opcode & 3) === 3) {
      size = inline.always(cycSize(at));
      cycles += <f64>inline.always(cyclesAt(at, size));
    } else if (opcode === 0) size = 1;
    else if (opcode === DISABLE) return calibrate(start, 0, 0);
    else if (opcode & 1) size = isTip(opcode) || isFup(opcode) || isEnable(opcode) ? tipSize(opcode) : 0;
    else size = inline.always(bitsAt(at, opcode)) === NO_BITS ? 0 : tntSize(opcode);
    if (opcode !== 0) followsCyc = (opcode & 3) === 3;
  }
  return 0;
}
