// AssemblyScript. Turns rows into branch samples four at a time, which JavaScript cannot.

import { Group, Word } from "./registers";

function word(block: usize, index: Word): i32 {
  return load<i32>(block + 4 * index);
}

/** Copies groups of rows for as long as all are wanted branches with the time of the first. Returns how many rows. */
export function copyBranches(block: usize, first: i32, end: i32, firstSample: i32, time: f64): i32 {
  const ticks = load<f64>(word(block, Word.RowTicks) + 8 * first);
  const mask = i32x4.splat(word(block, Word.Mask));
  const context = i32x4.splat(word(block, Word.ContextToken));
  const branchesEvent = i32x4.splat(word(block, Word.BranchesEvent));
  const returnEvent = i32x4.splat(word(block, Word.ReturnEvent));
  const times = f64x2.splat(time);
  const periods = f64x2.splat(1);
  let row = first;
  for (let sample = firstSample; row + Group.Rows <= end; sample += Group.Rows) {
    const flags = v128.load(word(block, Word.RowFlags) + 4 * row);
    if (load<i32>(word(block, Word.RowKind) + row) !== 0) break;
    if (!i32x4.all_true(v128.and(flags, mask))) break;
    // Ticks never decrease, so the last row speaks for the others.
    if (load<f64>(word(block, Word.RowTicks) + 8 * row, 8 * (Group.Rows - 1)) > ticks) break;
    const isReturn = i32x4.shr_s(i32x4.shl(flags, 31 - Group.ReturnBit), 31);
    v128.store(word(block, Word.Event) + 4 * sample, v128.bitselect(returnEvent, branchesEvent, isReturn));
    v128.store(word(block, Word.Context) + 4 * sample, context);
    v128.store(word(block, Word.Flags) + 4 * sample, flags);
    v128.store(word(block, Word.Ip) + 4 * sample, v128.load(word(block, Word.RowFrom) + 4 * row));
    v128.store(word(block, Word.Addr) + 4 * sample, v128.load(word(block, Word.RowTo) + 4 * row));
    const timesAt = word(block, Word.Time) + 8 * sample;
    v128.store(timesAt, times);
    v128.store(timesAt, times, 16);
    const periodsAt = word(block, Word.Period) + 8 * sample;
    v128.store(periodsAt, periods);
    v128.store(periodsAt, periods, 16);
    row += Group.Rows;
  }
  return row - first;
}
