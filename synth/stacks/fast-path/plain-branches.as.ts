// AssemblyScript. The stack engine's fast path. It gives the same result as the rules in stack-engine.ts, for the
// branches that make up nearly all of a trace. Calls, returns and jumps follow each other unpredictably, so one path
// serves all three without a branch, which JavaScript's compiler does not manage.

import { BranchFlag, RowColumn } from "../../../decoder/row-layout";
import { Ending, Step } from "../../calls/step-kinds";
import { Fact, FrameFlag, FrameWord, Place, StepColumn, Trait } from "../layout";
import { Word } from "./registers";

const FRAME_BYTES = 4 * FrameWord.Count;
const CALL = BranchFlag.Branch | BranchFlag.Call;
const RETURN = BranchFlag.Branch | BranchFlag.Return;
const JUMP = BranchFlag.Branch | BranchFlag.Conditional;

function word(block: i32, index: Word): i32 {
  return load<i32>(block + 4 * index);
}

/** Writes a step about a frame after the last of the log, and keeps it if `count` is 1. */
function tell(block: i32, count: i32, step: i32, detail: i32, frame: i32, rows: i32, capacity: i32, row: i32): void {
  const log = word(block, Word.Log);
  const room = word(block, Word.LogCapacity);
  const index = word(block, Word.LogLength);
  store<u8>(log + StepColumn.Step * room + index, step);
  store<u8>(log + StepColumn.Detail * room + index, detail);
  store<f64>(log + StepColumn.Time * room + 8 * index, load<f64>(rows + RowColumn.Time * capacity + 8 * row));
  const instructions = load<f64>(rows + RowColumn.Instructions * capacity + 8 * row);
  store<f64>(log + StepColumn.Instructions * room + 8 * index, instructions);
  store<i32>(log + StepColumn.Subject * room + 4 * index, load<i32>(frame, 4 * FrameWord.Function));
  store<i32>(log + StepColumn.Entry * room + 4 * index, load<i32>(rows + RowColumn.To * capacity + 4 * row));
  store<i32>(log + StepColumn.ReturnLow * room + 4 * index, load<i32>(frame, 4 * FrameWord.ReturnLow));
  store<i32>(log + StepColumn.ReturnHigh * room + 4 * index, load<i32>(frame, 4 * FrameWord.ReturnHigh));
  store<i32>(block + 4 * Word.LogLength, index + count);
}

/** Follows a jump into another function. Returns false if the rules must. */
function leaveFunction(block: i32, top: i32, source: i32, target: i32, rows: i32, capacity: i32, row: i32): bool {
  const origin = load<i32>(source, 4 * Fact.Place);
  const place = load<i32>(target, 4 * Fact.Place);
  const callee = load<i32>(target, 4 * Fact.Callee);
  const leftFlags = load<i32>(top, 4 * FrameWord.Flags);
  if ((origin & place & Place.Known) === 0) return false;
  if (callee & Trait.Stub) return true;
  if (callee === 0 || callee & Trait.Mask || leftFlags & ~Trait.Stub) return false;
  if (leftFlags === 0 && (place & Place.Entry) === 0) {
    if (callee >> Trait.Bits === load<i32>(top, 4 * FrameWord.Function)) return true;
    if ((origin & Place.DirectJump) === 0) return false;
    if (place & Place.Part) return true;
  }
  const tells = word(block, Word.Log) !== 0;
  if (tells) tell(block, i32(leftFlags === 0), Step.Exit, Ending.TailCall, top, rows, capacity, row);
  store<i32>(top, callee >> Trait.Bits, 4 * FrameWord.Function);
  store<i32>(top, 0, 4 * FrameWord.Flags);
  if (tells) tell(block, 1, Step.Enter, 0, top, rows, capacity, row);
  return true;
}

/**
 * Follows calls, the returns that match them, and tail calls, as far as the sites have been seen before and the copy of
 * the frames reaches. Returns the first row that needs more.
 */
export function follow(block: i32, rows: i32, capacity: i32, first: i32, end: i32): i32 {
  const bottom = block + 4 * Word.Frames;
  const last = bottom + FRAME_BYTES * word(block, Word.LastFrame);
  let top = bottom + FRAME_BYTES * word(block, Word.Top);
  let row = first;
  for (; row < end && top < last && load<u8>(rows + RowColumn.Kind * capacity + row) === 0; row++) {
    const flags = load<i32>(rows + RowColumn.Flags * capacity + 4 * row);
    const source = word(block, Word.Facts) + 4 * Fact.Count * load<i32>(rows + RowColumn.From * capacity + 4 * row);
    const target = word(block, Word.Facts) + 4 * Fact.Count * load<i32>(rows + RowColumn.To * capacity + 4 * row);
    const origin = load<i32>(source, 4 * Fact.Place);
    const place = load<i32>(target, 4 * Fact.Place);
    const callee = load<i32>(target, 4 * Fact.Callee);
    const size = (origin >> Place.CallSizeShift) & Place.CallSizeMask;
    const returnLow = load<i32>(source, 4 * Fact.Low) + size;
    const calls =
      i32(flags === CALL) &
      i32(size !== 0) &
      i32(callee !== 0) &
      i32((callee & (Trait.Mask & ~Trait.Stub)) === 0) &
      i32(returnLow !== load<i32>(target, 4 * Fact.Low));
    const returns =
      i32(flags === RETURN) &
      i32(top !== bottom) &
      i32((load<i32>(top, 4 * FrameWord.Flags) & ~FrameFlag.AcrossGap) === 0) &
      i32(load<i64>(top, 4 * FrameWord.ReturnLow) === load<i64>(target, 4 * Fact.Low));
    const jumps = i32((flags | BranchFlag.Conditional) === JUMP);
    const stays = jumps & origin & place & Place.Known & i32((origin ^ place) >> Place.Bits === 0);
    if ((calls | returns | stays) === 0) {
      if (jumps && leaveFunction(block, top, source, target, rows, capacity, row)) continue;
      break;
    }
    // The frame above the top is scratch unless this is a call.
    store<i32>(top, returnLow, FRAME_BYTES + 4 * FrameWord.ReturnLow);
    store<i32>(top, load<i32>(source, 4 * Fact.High), FRAME_BYTES + 4 * FrameWord.ReturnHigh);
    store<i32>(top, callee >> Trait.Bits, FRAME_BYTES + 4 * FrameWord.Function);
    store<i32>(top, callee & Trait.Stub, FRAME_BYTES + 4 * FrameWord.Flags);
    if (word(block, Word.Log) !== 0) {
      const count = returns | (calls & i32((callee & Trait.Stub) === 0));
      const step = select(Step.Exit, Step.Enter, returns);
      inline.always(tell(block, count, step, Ending.Returned, top + FRAME_BYTES * calls, rows, capacity, row));
    }
    top += FRAME_BYTES * (calls - returns);
  }
  store<i32>(block + 4 * Word.Top, (top - bottom) / FRAME_BYTES);
  return row;
}
