// AssemblyScript. Merges the branch rows of all queues into samples, mostly four at a time, which JavaScript cannot.

import { RowColumn } from "../../../decoder/flow/row-layout";
import { Column } from "../../samples/batch-layout";
import { ENTRY_BYTES, rankIn, sinkFirst, spanEnd } from "./heap.as";
import { Group, MergeF64, MergeI32, QueueCursor } from "./registers";

function word(block: usize, index: i32): i32 {
  return load<i32>(block + 8 * MergeF64.Count + 4 * index);
}

function term(block: usize, index: MergeF64): v128 {
  return v128.load64_splat(block + 8 * index);
}

/** As `Timebase.nanoseconds`, for two times. */
function nanoseconds(block: usize, ticks: v128): v128 {
  if (word(block, MergeI32.IsTimed) === 0) return f64x2.splat(-Infinity);
  const multiplier = term(block, MergeF64.Multiplier);
  const split = term(block, MergeF64.Split);
  const perUnit = term(block, MergeF64.PerUnit);
  const perSplit = term(block, MergeF64.PerSplit);
  const units = f64x2.floor(f64x2.mul(ticks, perUnit));
  const rest = f64x2.sub(ticks, f64x2.mul(units, term(block, MergeF64.Unit)));
  const upper = f64x2.floor(f64x2.mul(rest, perSplit));
  const lower = f64x2.sub(rest, f64x2.mul(upper, split));
  const scaled = f64x2.add(
    f64x2.mul(upper, multiplier),
    f64x2.floor(f64x2.mul(f64x2.mul(lower, multiplier), perSplit)),
  );
  const whole = f64x2.add(term(block, MergeF64.Zero), f64x2.mul(units, multiplier));
  return f64x2.add(whole, f64x2.floor(f64x2.mul(f64x2.mul(scaled, split), perUnit)));
}

/** A bit for each of two times that is `first`, or before `stop`. */
function inSpan(ticks: v128, first: v128, stop: v128): i32 {
  return i64x2.bitmask(v128.or(f64x2.eq(ticks, first), f64x2.lt(ticks, stop)));
}

/**
 * Copies the branches of one queue that have the time of its next row, or come before the tick `stop`. Returns the new
 * length of the batch, which passes `full` by less than a group.
 */
function copySpan(block: usize, queue: i32, stop: f64, batch: i32, length: i32, full: i32, wantedFlags: i32): i32 {
  const rows = load<i32>(queue, 4 * QueueCursor.Address);
  const capacity = load<i32>(queue, 4 * QueueCursor.Capacity);
  const end = load<i32>(queue, 4 * QueueCursor.Length);
  const mask = i32x4.splat(wantedFlags & load<i32>(queue, 4 * QueueCursor.Selection));
  const context = v128.load32_splat(queue, 4 * QueueCursor.Context);
  const branchesEvent = i32x4.splat(word(block, MergeI32.BranchesEvent));
  const returnEvent = i32x4.splat(word(block, MergeI32.ReturnEvent));
  let row = load<i32>(queue, 4 * QueueCursor.At);
  let sample = length;
  const firstTicks = v128.load64_splat(rows + RowColumn.Time * capacity + 8 * row);
  while (row < end) {
    const kinds = load<i32>(rows + RowColumn.Kind * capacity + row);
    const earlier = v128.load(rows + RowColumn.Time * capacity + 8 * row);
    const later = v128.load(rows + RowColumn.Time * capacity + 8 * row, 16);
    const due =
      inline.always(inSpan(earlier, firstTicks, f64x2.splat(stop))) |
      (inline.always(inSpan(later, firstTicks, f64x2.splat(stop))) << 2);
    if ((kinds & 0xff) | i32(sample >= full) | (~due & 1)) break;
    const flags = v128.load(rows + RowColumn.Flags * capacity + 4 * row);
    const wanted = i32x4.bitmask(i32x4.ne(v128.and(flags, mask), i32x4.splat(0)));
    const branches = min(min(ctz(~due), ctz(kinds) >> 3), end - row);
    if ((wanted & 1) === 0) {
      row += min(branches, ctz(wanted));
      continue;
    }
    // A whole group is always written, into the batch's spare room if need be, and then as much is kept as is right.
    const isReturn = i32x4.shr_s(i32x4.shl(flags, 31 - Group.ReturnBit), 31);
    const words = batch + 4 * sample;
    const doubles = batch + 8 * sample;
    v128.store(words, v128.bitselect(returnEvent, branchesEvent, isReturn), Column.Event);
    v128.store(words, context, Column.Context);
    v128.store(words, flags, Column.Flags);
    v128.store(words, v128.load(rows + RowColumn.From * capacity + 4 * row), Column.Source);
    v128.store(words, v128.load(rows + RowColumn.To * capacity + 4 * row), Column.Target);
    v128.store(doubles, inline.always(nanoseconds(block, earlier)), Column.Time);
    v128.store(doubles, inline.always(nanoseconds(block, later)), Column.Time + 16);
    v128.store(doubles, f64x2.splat(1), Column.Period);
    v128.store(doubles, f64x2.splat(1), Column.Period + 16);
    const kept = min(branches, ctz(~wanted));
    // The usual case stands apart, so that the processor can start on the next group before it knows this one.
    if (kept === Group.Rows) {
      sample += Group.Rows;
      row += Group.Rows;
      continue;
    }
    sample += kept;
    row += kept;
  }
  store<i32>(queue, row, 4 * QueueCursor.At);
  return sample;
}

/**
 * Adds a sample for each branch with a flag of `mask`, in the order of a `QueueHeap`, and returns the new length of the
 * batch. It stops at the tick `limit`, at a row that is no branch, and where a queue's rows end or the batch is full.
 */
export function mergeBranches(
  block: usize,
  heap: i32,
  size: i32,
  cursors: i32,
  limit: f64,
  batch: i32,
  length: i32,
  full: i32,
  mask: i32,
): i32 {
  const end = heap + ENTRY_BYTES * size;
  let samples = length;
  while (load<f64>(heap) < limit) {
    const queue = cursors + 4 * QueueCursor.Words * inline.always(rankIn(heap));
    const first = load<i32>(queue, 4 * QueueCursor.At);
    const ownStop = inline.always(spanEnd(heap, end));
    samples = inline.always(
      copySpan(block, queue, select(ownStop, limit, ownStop < limit), batch, samples, full, mask),
    );
    const row = load<i32>(queue, 4 * QueueCursor.At);
    if (row === first || row === load<i32>(queue, 4 * QueueCursor.Length)) break;
    const times =
      load<i32>(queue, 4 * QueueCursor.Address) + RowColumn.Time * load<i32>(queue, 4 * QueueCursor.Capacity);
    inline.always(sinkFirst(heap, end, load<f64>(times + 8 * row)));
  }
  return samples;
}
