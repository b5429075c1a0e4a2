// AssemblyScript. Knows which instruction is sampled next, as `InstructionCounter` does.

import { Limit, Real, Word } from "./registers";
import { real, setReal, setWord, word } from "./state.as";

/** The instructions between the last timing packet and the point at which so many have been executed. */
export function sinceClock(executed: i32): f64 {
  return real(Real.InstructionsBefore) + <f64>executed - real(Real.CountAtClock);
}

function timeAt(executed: i32): f64 {
  return (real(Real.Now) > -Infinity ? real(Real.Now) : 0) + inline.always(sinceClock(executed));
}

function periodAt(time: f64): f64 {
  return floor(time / real(Real.PeriodTicks)) * real(Real.PeriodTicks);
}

/** The next sample comes `distance` instructions after `executed`, or else right after. */
function schedule(executed: i32, distance: f64): void {
  const due = <f64>executed + (distance > 1 ? distance : 1);
  setReal(Real.Due, real(Real.InstructionsBefore) + due);
  // Full rows have stopped the walk for good.
  if (word(Word.End) !== 0) setWord(Word.Stop, due < Limit.Instructions ? <i32>due : Limit.Instructions);
}

export function reschedule(): void {
  if (real(Real.PeriodTicks) === 0) return;
  const executed = word(Word.Executed);
  const time = inline.always(timeAt(executed));
  if (word(Word.WasPaused) !== 0 && inline.always(periodAt(time + 1)) > real(Real.SampledPeriod)) {
    setReal(Real.SampledPeriod, inline.always(periodAt(time + 1)));
    setWord(Word.WasPaused, 0);
  }
  inline.always(schedule(executed, real(Real.SampledPeriod) + real(Real.PeriodTicks) - time));
}

/** Call when the instruction that was due, the last of `executed`, has been sampled. */
export function sampled(executed: i32): void {
  if (real(Real.PeriodTicks) === 0) return schedule(executed, real(Real.PeriodInstructions));
  const time = timeAt(executed);
  setReal(Real.SampledPeriod, periodAt(time));
  schedule(executed, real(Real.SampledPeriod) + real(Real.PeriodTicks) - time);
}
