// AssemblyScript. Turns rows into branch samples, mostly four at a time, which JavaScript cannot.

import { RowColumn } from "../../decoder/row-layout";
import { Column } from "../batch-layout";
import { Group, Real, Word } from "./registers";

function word(block: usize, index: i32): i32 {
  return load<i32>(block + 8 * Real.Count + 4 * index);
}

/** As `Timebase.nanoseconds`. */
function nanoseconds(block: usize, ticks: f64): f64 {
  if (word(block, Word.IsTimed) === 0) return -Infinity;
  const multiplier = load<f64>(block, 8 * Real.Multiplier);
  const unit = load<f64>(block, 8 * Real.Unit);
  const split = load<f64>(block, 8 * Real.Split);
  const units = floor(ticks / unit);
  const rest = ticks - units * unit;
  const upper = floor(rest / split);
  const scaled = upper * multiplier + floor(((rest - upper * split) * multiplier) / split);
  return load<f64>(block, 8 * Real.Zero) + units * multiplier + floor((scaled * split) / unit);
}

/** Adds a sample for each row with a flag of `mask`. Returns the first row that is no branch, or `end`. */
export function copyBranches(
  block: usize,
  rows: i32,
  capacity: i32,
  first: i32,
  end: i32,
  batch: i32,
  mask: i32,
  context: i32,
): i32 {
  const branchesEvent = i32x4.splat(word(block, Word.BranchesEvent));
  const returnEvent = i32x4.splat(word(block, Word.ReturnEvent));
  let sample = word(block, Word.Samples);
  let ticks = NaN;
  let time = NaN;
  let row = first;
  while (row < end && load<u8>(rows + RowColumn.Kind * capacity + row) === 0) {
    const rowTicks = rows + RowColumn.Time * capacity + 8 * row;
    if (load<f64>(rowTicks) !== ticks) {
      ticks = load<f64>(rowTicks);
      time = nanoseconds(block, ticks);
    }
    // A whole group is always written, into the batch's spare room if need be, and then as much is kept as is right.
    const flags = v128.load(rows + RowColumn.Flags * capacity + 4 * row);
    const isReturn = i32x4.shr_s(i32x4.shl(flags, 31 - Group.ReturnBit), 31);
    const words = batch + 4 * sample;
    const reals = batch + 8 * sample;
    v128.store(words, v128.bitselect(returnEvent, branchesEvent, isReturn), Column.Event);
    v128.store(words, i32x4.splat(context), Column.Context);
    v128.store(words, flags, Column.Flags);
    v128.store(words, v128.load(rows + RowColumn.From * capacity + 4 * row), Column.Source);
    v128.store(words, v128.load(rows + RowColumn.To * capacity + 4 * row), Column.Target);
    v128.store(reals, f64x2.splat(time), Column.Time);
    v128.store(reals, f64x2.splat(time), Column.Time + 16);
    v128.store(reals, f64x2.splat(1), Column.Period);
    v128.store(reals, f64x2.splat(1), Column.Period + 16);
    const wanted = v128.and(flags, i32x4.splat(mask));
    // Ticks never decrease, so the last row speaks for the others.
    const isWhole =
      row + Group.Rows <= end &&
      load<i32>(rows + RowColumn.Kind * capacity + row) === 0 &&
      i32x4.all_true(wanted) &&
      load<f64>(rowTicks, 8 * (Group.Rows - 1)) === ticks;
    if (isWhole) {
      sample += Group.Rows;
      row += Group.Rows;
    } else {
      sample += i32(i32x4.extract_lane(wanted, 0) !== 0);
      row++;
    }
  }
  store<i32>(block, sample, 8 * Real.Count + 4 * Word.Samples);
  return row;
}
