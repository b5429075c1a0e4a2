// AssemblyScript. Knows which instruction is sampled next, as `InstructionCounter` does.

import { DecoderF64, DecoderI32, Limit } from "./registers";
import { double, setDouble, setWord, word } from "./state.as";

/** The instructions between the last timing packet and the point at which so many have been executed. */
export function sinceClock(executed: i32): f64 {
  return double(DecoderF64.InstructionsBefore) + <f64>executed - double(DecoderF64.CountAtClock);
}

function timeAt(executed: i32): f64 {
  return (double(DecoderF64.Now) > -Infinity ? double(DecoderF64.Now) : 0) + inline.always(sinceClock(executed));
}

function periodAt(time: f64): f64 {
  return floor(time / double(DecoderF64.PeriodTicks)) * double(DecoderF64.PeriodTicks);
}

/** The next sample comes `distance` instructions after `executed`, or else right after. */
function schedule(executed: i32, distance: f64): void {
  const due = <f64>executed + (distance > 1 ? distance : 1);
  setDouble(DecoderF64.Due, double(DecoderF64.InstructionsBefore) + due);
  // Full rows have stopped the walk for good.
  if (word(DecoderI32.End) !== 0) setWord(DecoderI32.Stop, due < Limit.Instructions ? <i32>due : Limit.Instructions);
}

export function reschedule(): void {
  if (double(DecoderF64.PeriodTicks) === 0) return;
  const executed = word(DecoderI32.Executed);
  const time = inline.always(timeAt(executed));
  if (word(DecoderI32.WasPaused) !== 0 && inline.always(periodAt(time + 1)) > double(DecoderF64.SampledPeriod)) {
    setDouble(DecoderF64.SampledPeriod, inline.always(periodAt(time + 1)));
    setWord(DecoderI32.WasPaused, 0);
  }
  inline.always(schedule(executed, double(DecoderF64.SampledPeriod) + double(DecoderF64.PeriodTicks) - time));
}

/** Call when the instruction that was due, the last of `executed`, has been sampled. */
export function sampled(executed: i32): void {
  if (double(DecoderF64.PeriodTicks) === 0) return schedule(executed, double(DecoderF64.PeriodInstructions));
  const time = timeAt(executed);
  setDouble(DecoderF64.SampledPeriod, periodAt(time));
  schedule(executed, double(DecoderF64.SampledPeriod) + double(DecoderF64.PeriodTicks) - time);
}
