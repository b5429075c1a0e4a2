// AssemblyScript. Does for MTC and CYC packets what `Clock` and `InstructionCounter` would.

import { Limit, Real, Word } from "./registers";
import { real, setReal, setWord, word } from "./state.as";

/** Takes the time of a timing packet, unless that reaches the limit. */
function moveClock(time: f64, executed: i32): bool {
  if (time >= real(Real.TimeLimit)) return false;
  if (time > real(Real.Now)) setReal(Real.Now, time);
  setWord(Word.ExecutedAtClock, executed);
  const untilSample = real(Real.SampleTime) - real(Real.Now);
  if (untilSample < Infinity) setWord(Word.Stop, <i32>min<f64>(<f64>executed + untilSample, Limit.Instructions));
  return true;
}

export function takeMtc(payload: i32, executed: i32): bool {
  const periods = real(Real.MtcPeriods) + <f64>(((payload - word(Word.LastMtc) - 1) & word(Word.MtcMask)) + 1);
  const scaled = periods * real(Real.MtcNumerator);
  const denominator = real(Real.MtcDenominator);
  const time = real(Real.MtcOrigin) + (denominator === 1 ? scaled : floor(scaled / denominator));
  if (!inline.always(moveClock(time, executed))) return false;
  setReal(Real.MtcPeriods, periods);
  setWord(Word.LastMtc, payload);
  setWord(Word.MtcMask, 0xff);
  return true;
}

export function takeCyc(count: i32, executed: i32): bool {
  const cycles = real(Real.Cycles) + <f64>count;
  const time = real(Real.CycleOrigin) + floor(cycles * real(Real.TicksPerCycle));
  if (!inline.always(moveClock(time, executed))) return false;
  setReal(Real.Cycles, cycles);
  return true;
}
