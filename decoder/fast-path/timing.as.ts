// AssemblyScript. Does for MTC and CYC packets what `Clock` and `InstructionCounter` would.

import { Area, Limit, Mark, Reading, Real, Seen, Word } from "./registers";
import { endMarks, isCyc, MTC } from "./scan.as";
import { real, setReal, setWord, word } from "./state.as";

/** Takes the time of a timing packet, unless that reaches the limit. */
function moveClock(time: f64): bool {
  if (time >= real(Real.TimeLimit)) return false;
  if (time > real(Real.Now)) setReal(Real.Now, time);
  return true;
}

function takeMtc(payload: i32): bool {
  const periods = real(Real.MtcPeriods) + <f64>(((payload - word(Word.LastMtc) - 1) & word(Word.MtcMask)) + 1);
  const scaled = periods * real(Real.MtcNumerator);
  const denominator = real(Real.MtcDenominator);
  const time = real(Real.MtcOrigin) + (denominator === 1 ? scaled : floor(scaled / denominator));
  if (!inline.always(moveClock(time))) return false;
  setReal(Real.MtcPeriods, periods);
  setWord(Word.LastMtc, payload);
  setWord(Word.MtcMask, 0xff);
  return true;
}

function takeCyc(count: i32): bool {
  const cycles = real(Real.Cycles) + <f64>count;
  const time = real(Real.CycleOrigin) + floor(cycles * real(Real.TicksPerCycle));
  if (!inline.always(moveClock(time))) return false;
  setReal(Real.Cycles, cycles);
  return true;
}

/** Returns false if there is no timing packet at `at`, or one that is for the decoder. */
export function takeTiming(at: i32, followsCyc: bool): bool {
  const opcode = <i32>load<u8>(at);
  if (opcode === MTC) return !followsCyc && inline.always(takeMtc(load<u8>(at, 1)));
  const second = select(<i32>load<u8>(at, 1), 0, opcode & 4);
  // The bytes of an overflow packet may be just that, in the middle of a CYC (SKD007).
  if (!isCyc(opcode) || second & 1 || load<u16>(at, 1) === 0xf302) return false;
  return inline.always(takeCyc((opcode >> 3) | (second << 4)));
}

function save(reading: i32): void {
  store<f64>(reading, real(Real.Now), Reading.Now);
  store<f64>(reading, real(Real.MtcPeriods), Reading.MtcPeriods);
  store<f64>(reading, real(Real.Cycles), Reading.Cycles);
  store<i32>(reading, word(Word.LastMtc), Reading.LastMtc);
  store<i32>(reading, word(Word.MtcMask), Reading.MtcMask);
}

/** Between timing packets, an instruction counts as a tick. */
function stopForSample(executedAtClock: i32): i32 {
  return <i32>min<f64>(<f64>executedAtClock + (real(Real.SampleTime) - real(Real.Now)), Limit.Instructions);
}

/**
 * Runs the clock ahead through the timing packets that have been scanned, and ends the marks at one that it cannot take.
 * Returns the last mark.
 */
export function readClock(last: i32): i32 {
  const end = load<i32>(last, Mark.Reading);
  // The mark that comes after a CYC, if the packet before was one.
  let afterCyc = word(Word.Previous) === Seen.Cyc ? <i32>Area.Marks : 0;
  let reading: i32 = Area.Readings;
  let mark = last;
  for (inline.always(save(reading)); reading < end; reading += Reading.Bytes) {
    const at = load<i32>(reading, Reading.Bytes + Reading.At);
    const next = load<i32>(reading, Reading.Bytes + Reading.Mark);
    if (!inline.always(takeTiming(at, next === afterCyc))) {
      mark = next;
      endMarks(mark, at, reading);
      break;
    }
    afterCyc = select(next, 0, isCyc(load<u8>(at)));
    inline.always(save(reading + Reading.Bytes));
  }
  // How much will have run at each reading is not known yet, so this is the earliest that a sample can be due.
  if (real(Real.SampleTime) < Infinity && reading > Area.Readings)
    setWord(Word.Stop, min(word(Word.Stop), stopForSample(word(Word.Executed))));
  return mark;
}

/** Turns the clock back to where the marks were left. `executedBefore` is the count before the first mark. */
export function rewindClock(mark: i32, executedBefore: i32): void {
  const reading = load<i32>(mark, Mark.Reading);
  setReal(Real.Now, load<f64>(reading, Reading.Now));
  setReal(Real.MtcPeriods, load<f64>(reading, Reading.MtcPeriods));
  setReal(Real.Cycles, load<f64>(reading, Reading.Cycles));
  setWord(Word.LastMtc, load<i32>(reading, Reading.LastMtc));
  setWord(Word.MtcMask, load<i32>(reading, Reading.MtcMask));
  if (reading === Area.Readings) return;
  const next = load<i32>(reading, Reading.Mark);
  const executed = next === Area.Marks ? executedBefore : load<i32>(next - Mark.Bytes, Mark.Executed);
  setWord(Word.ExecutedAtClock, executed);
  if (real(Real.SampleTime) < Infinity) setWord(Word.Stop, stopForSample(executed));
}
