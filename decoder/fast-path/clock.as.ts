// AssemblyScript. Takes MTC and CYC packets as `Clock` would.

import { PacketType } from "../packet-type";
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
import { Limit, Real, State, Word } from "./registers";
import { notePacket, real, setReal, setWord, word } from "./state.as";

const MTC_SIZE = 2;
const OVERFLOW = 0xf302;

/** Takes the time of a timing packet, unless that reaches the limit. */
function moveClock(time: f64): bool {
  if (time >= real(Real.TimeLimit)) return false;
  if (time > real(Real.Now)) {
    setReal(Real.Now, time);
    if (time > real(Real.RowTime)) setReal(Real.RowTime, time);
  }
  setReal(Real.CountAtClock, real(Real.InstructionsBefore) + <f64>word(Word.Executed));
  if (word(Word.State) < State.Disabled) inline.always(reschedule());
  return true;
}

function timeAfter(periods: f64): f64 {
  const scaled = periods * real(Real.MtcNumerator);
  const denominator = real(Real.MtcDenominator);
  return real(Real.MtcOrigin) + (denominator === 1 ? scaled : floor(scaled / denominator));
}

function advanceToMtc(payload: i32): bool {
  const periods = real(Real.MtcPeriods) + <f64>(((payload - word(Word.LastMtc) - 1) & word(Word.MtcMask)) + 1);
  if (!inline.always(moveClock(inline.always(timeAfter(periods))))) return false;
  setReal(Real.MtcPeriods, periods);
  setWord(Word.LastMtc, payload);
  setWord(Word.MtcMask, 0xff);
  inline.always(notePacket(PacketType.Mtc));
  return true;
}

/** Returns the size of the packet, or 0 if it is left alone, as is one right after a CYC. */
export function takeMtc(at: i32): i32 {
  if (word(Word.Previous) === PacketType.Cyc) return 0;
  return inline.always(advanceToMtc(load<u8>(at, 1))) ? MTC_SIZE : 0;
}

/** As `takeMtc`. */
export function takeCyc(at: i32): i32 {
  const size = inline.always(cycSize(at));
  // The bytes of an overflow packet may be just that, at the end of a CYC (SKD007).
  if (size === 0 || load<u16>(at + size - 1) === OVERFLOW) return 0;
  const cycles = real(Real.Cycles) + <f64>inline.always(cyclesAt(at, size));
  if (!inline.always(moveClock(real(Real.CycleOrigin) + floor(cycles * real(Real.TicksPerCycle))))) return 0;
  setReal(Real.Cycles, cycles);
  inline.always(notePacket(PacketType.Cyc));
  return size;
}

/** Takes the MTC at `at`, after which `cycles` last for `periods`. No cycles mean that this is not known. */
function calibrate(at: i32, cycles: f64, periods: i32): i32 {
  if (!advanceToMtc(load<u8>(at, 1))) return 0;
  const nominal = real(Real.Ratio) === 0 ? 0 : real(Real.NominalRatio) / real(Real.Ratio);
  const measured = cycles > 0 ? (timeAfter(real(Real.MtcPeriods) + <f64>periods) - real(Real.Now)) / cycles : 0;
  const isPlausible = nominal === 0 || measured <= nominal * real(Real.MaxCycleStretch);
  setReal(Real.CycleOrigin, real(Real.Now));
  setReal(Real.Cycles, 0);
  setReal(Real.TicksPerCycle, measured > 0 && isPlausible ? measured : nominal);
  return MTC_SIZE;
}

/** As `takeMtc`, for one right after a CYC. It looks ahead to the next such pair, as `Clock.calibrateCycles` does. */
export function takeCalibratingMtc(start: i32): i32 {
  if (!(real(Real.MtcOrigin) > -Infinity)) return 0;
  const end = min(word(Word.End), start + Limit.Lookahead);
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
