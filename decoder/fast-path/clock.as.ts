// AssemblyScript. Takes MTC and CYC packets as `Clock` and `InstructionCounter` would.

import { Limit, Real, Seen, Word } from "./registers";
import { real, setReal, setWord, word } from "./state.as";

/** Takes the time of a timing packet, unless that reaches the limit. */
function moveClock(time: f64): bool {
  if (time >= real(Real.TimeLimit)) return false;
  const executed = word(Word.Executed);
  if (time > real(Real.Now)) {
    setReal(Real.Now, time);
    if (time > real(Real.RowTime)) setReal(Real.RowTime, time);
  }
  setWord(Word.ExecutedAtClock, executed);
  const untilSample = real(Real.SampleTime) - real(Real.Now);
  if (untilSample < Infinity) {
    const stop = <f64>executed + untilSample;
    setWord(Word.Stop, stop < Limit.Instructions ? <i32>stop : Limit.Instructions);
  }
  return true;
}

/** Returns the size of the packet, or 0 if it is left alone. */
export function takeMtc(at: i32): i32 {
  if (word(Word.Previous) === Seen.Cyc) return 0;
  const payload = <i32>load<u8>(at, 1);
  const periods = real(Real.MtcPeriods) + <f64>(((payload - word(Word.LastMtc) - 1) & word(Word.MtcMask)) + 1);
  const scaled = periods * real(Real.MtcNumerator);
  const denominator = real(Real.MtcDenominator);
  const time = real(Real.MtcOrigin) + (denominator === 1 ? scaled : floor(scaled / denominator));
  if (!inline.always(moveClock(time))) return 0;
  setReal(Real.MtcPeriods, periods);
  setWord(Word.LastMtc, payload);
  setWord(Word.MtcMask, 0xff);
  setWord(Word.Previous, Seen.Other);
  return 2;
}

/** As `takeMtc`. */
export function takeCyc(at: i32): i32 {
  const opcode = <i32>load<u8>(at);
  const second = select(<i32>load<u8>(at, 1), 0, opcode & 4);
  // The bytes of an overflow packet may be just that, in the middle of a CYC (SKD007).
  if (second & 1 || load<u16>(at, 1) === 0xf302) return 0;
  const cycles = real(Real.Cycles) + <f64>((opcode >> 3) | (second << 4));
  if (!inline.always(moveClock(real(Real.CycleOrigin) + floor(cycles * real(Real.TicksPerCycle))))) return 0;
  setReal(Real.Cycles, cycles);
  setWord(Word.Previous, Seen.Cyc);
  return 1 + ((opcode >> 2) & 1);
}
