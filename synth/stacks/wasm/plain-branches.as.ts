// AssemblyScript. The stack engine's fast path. It gives the same result as the rules in stack-engine.ts, for the
// branches that make up nearly all of a trace. Its tests stand apart, since `||` is compiled to arithmetic.

import { BranchFlag } from "../../../decoder/code/branch-flags";
import { RowColumn } from "../../../decoder/flow/row-layout";
import { addressOf, knownSizeOf } from "../../../decoder/wasm/sites.as";
import { CallEvent, Ending } from "../../calls/call-event-kinds";
import { CallEventColumn, Fact, FrameFlag, FrameWord, Place, Trait } from "../layout";
import { StackI32 } from "./registers";

const FRAME_BYTES = 4 * FrameWord.Count;
const FACT_BYTES = 4 * Fact.Count;
const CALL = BranchFlag.Branch | BranchFlag.Call;
const RETURN = BranchFlag.Branch | BranchFlag.Return;
const JUMP = BranchFlag.Branch | BranchFlag.Conditional;

function word(block: i32, index: StackI32): i32 {
  return load<i32>(block + 4 * index);
}

/** Adds a call event about a frame to the log. `row` is four times the index of the row. */
function emit(block: i32, kind: CallEvent, detail: i32, frame: i32, row: i32): void {
  const log = word(block, StackI32.Log);
  const room = word(block, StackI32.LogCapacity);
  const index = word(block, StackI32.LogLength);
  const rows = word(block, StackI32.Rows);
  const capacity = word(block, StackI32.RowCapacity);
  store<u8>(log + CallEventColumn.Kind * room + index, kind);
  store<u8>(log + CallEventColumn.Detail * room + index, detail);
  store<f64>(log + CallEventColumn.Time * room + 8 * index, load<f64>(rows + RowColumn.Time * capacity + 2 * row));
  const instructions = load<f64>(rows + RowColumn.Instructions * capacity + 2 * row);
  store<f64>(log + CallEventColumn.Instructions * room + 8 * index, instructions);
  store<i32>(log + CallEventColumn.Operand * room + 4 * index, load<i32>(frame, 4 * FrameWord.Function));
  store<i32>(block + 4 * StackI32.LogLength, index + 1);
  if (kind !== CallEvent.Enter) return;
  store<i32>(log + CallEventColumn.Entry * room + 4 * index, load<i32>(rows + RowColumn.To * capacity + row));
  store<i32>(log + CallEventColumn.ReturnLow * room + 4 * index, load<i32>(frame, 4 * FrameWord.ReturnLow));
  store<i32>(log + CallEventColumn.ReturnHigh * room + 4 * index, load<i32>(frame, 4 * FrameWord.ReturnHigh));
  const callSize = (load<i32>(frame, 4 * FrameWord.Flags) & FrameFlag.CallSize) >> FrameFlag.CallSizeShift;
  store<u8>(log + CallEventColumn.CallSize * room + index, callSize);
}

/** The first row that is no branch, or `end`. */
function endOfBranches(kinds: i32, first: i32, end: i32): i32 {
  let row = first;
  while (row + 8 <= end && load<i64>(kinds + row) === 0) row += 8;
  while (row < end && load<u8>(kinds + row) === 0) row++;
  return row;
}

function followRows(block: i32, first: i32, end: i32, emits: bool): i32 {
  const facts = word(block, StackI32.Facts);
  const bottom = block + 4 * StackI32.FirstFrame;
  const flagsColumn = word(block, StackI32.Rows) + RowColumn.Flags * word(block, StackI32.RowCapacity);
  const stride = 4 * word(block, StackI32.RowCapacity);
  const last = bottom + FRAME_BYTES * word(block, StackI32.LastFrame);
  let top = bottom + FRAME_BYTES * word(block, StackI32.Top);
  let at = flagsColumn + 4 * first;
  for (const stop = flagsColumn + 4 * end; at < stop; at += 4) {
    const flags = load<i32>(at);
    const source = facts + FACT_BYTES * load<i32>(at + stride);
    const target = facts + FACT_BYTES * load<i32>(at + 2 * stride);
    if (flags === RETURN) {
      if (load<i64>(top, 4 * FrameWord.ReturnLow) !== load<i64>(target, 4 * Fact.Low)) break;
      if (load<i32>(top, 4 * FrameWord.Flags) & ~(FrameFlag.AcrossGap | FrameFlag.CallSize)) break;
      if (top === bottom) break;
      if (emits) inline.always(emit(block, CallEvent.Exit, Ending.Returned, top, at - flagsColumn));
      top -= FRAME_BYTES;
      continue;
    }
    const origin = load<i32>(source, 4 * Fact.Place);
    const callee = load<i32>(target, 4 * Fact.Callee);
    if (flags === CALL) {
      const size = (origin >> Place.CallSizeShift) & Place.CallSizeMask;
      const returnAddress = load<i64>(source, 4 * Fact.Low) + size;
      if (size === 0) break;
      if (callee === 0) break;
      if (callee & (Trait.Mask & ~Trait.Stub)) break;
      if (<i32>returnAddress === load<i32>(target, 4 * Fact.Low)) break;
      if (top >= last) break;
      if (load<i32>(top, 4 * FrameWord.Flags) & Trait.Ruled) break;
      top += FRAME_BYTES;
      store<i64>(top, returnAddress, 4 * FrameWord.ReturnLow);
      store<i32>(top, callee >> Trait.Bits, 4 * FrameWord.Function);
      store<i32>(top, (callee & Trait.Stub) | (size << FrameFlag.CallSizeShift), 4 * FrameWord.Flags);
      if (emits && (callee & Trait.Stub) === 0) inline.always(emit(block, CallEvent.Enter, 0, top, at - flagsColumn));
      continue;
    }
    const place = load<i32>(target, 4 * Fact.Place);
    if ((flags | BranchFlag.Conditional) !== JUMP) break;
    if ((origin & place & Place.Plain) === 0) break;
    if (origin >> Place.Bits === place >> Place.Bits) continue;
    if (callee & Trait.Stub) continue;
    const leftFlags = load<i32>(top, 4 * FrameWord.Flags) & ~FrameFlag.CallSize;
    if (callee === 0 || callee & Trait.Mask || leftFlags & ~Trait.Stub) break;
    if ((leftFlags | (place & Place.Entry)) === 0) {
      if (callee >> Trait.Bits === load<i32>(top, 4 * FrameWord.Function)) continue;
      if ((origin & Place.DirectJump) === 0) break;
      if (place & Place.Part) continue;
    }
    if (emits && leftFlags === 0) inline.always(emit(block, CallEvent.Exit, Ending.TailCall, top, at - flagsColumn));
    store<i32>(top, callee >> Trait.Bits, 4 * FrameWord.Function);
    store<i32>(top, load<i32>(top, 4 * FrameWord.Flags) & FrameFlag.CallSize, 4 * FrameWord.Flags);
    if (emits) inline.always(emit(block, CallEvent.Enter, 0, top, at - flagsColumn));
  }
  store<i32>(block + 4 * StackI32.Top, <u32>(top - bottom) / FRAME_BYTES);
  return (at - flagsColumn) >> 2;
}

/** Copies a site's address to its facts, where the loop finds it in the same line of the cache. Returns whether it was new. */
function learnAddress(facts: i32, site: i32): bool {
  const address = addressOf(site);
  if (load<i64>(facts + FACT_BYTES * site, 4 * Fact.Low) === address) return false;
  store<i64>(facts + FACT_BYTES * site, address, 4 * Fact.Low);
  return true;
}

/** Takes what the decoder knows of a call or a return into the facts. Returns whether that has made them fuller. */
function learnRow(block: i32, row: i32): bool {
  const facts = word(block, StackI32.Facts);
  const capacity = word(block, StackI32.RowCapacity);
  const at = word(block, StackI32.Rows) + 4 * row;
  const flags = load<i32>(at + RowColumn.Flags * capacity);
  if (flags === RETURN) return learnAddress(facts, load<i32>(at + RowColumn.To * capacity));
  const from = load<i32>(at + RowColumn.From * capacity);
  if (flags !== CALL) return false;
  const place = load<i32>(facts + FACT_BYTES * from, 4 * Fact.Place);
  const learnt = place | (knownSizeOf(from) << Place.CallSizeShift);
  store<i32>(facts + FACT_BYTES * from, learnt, 4 * Fact.Place);
  return learnAddress(facts, from) || learnt !== place;
}

// Each gets a loop of its own, so that the one without call events has all its state in registers.
function followKnownRows(block: i32, first: i32, end: i32): i32 {
  if (word(block, StackI32.Log) === 0) return inline.always(followRows(block, first, end, false));
  return inline.always(followRows(block, first, end, true));
}

/**
 * Follows calls, the returns that match them, and tail calls, as far as the functions have been seen before and the
 * copy of the frames reaches. Returns the first row that needs more.
 */
export function follow(block: i32, first: i32, end: i32): i32 {
  const stop = endOfBranches(
    word(block, StackI32.Rows) + RowColumn.Kind * word(block, StackI32.RowCapacity),
    first,
    end,
  );
  let row = first;
  do row = followKnownRows(block, row, stop);
  while (row < stop && learnRow(block, row));
  return row;
}
