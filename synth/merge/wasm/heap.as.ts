// AssemblyScript. Keeps a `QueueHeap` in order. Busy queues alternate at random, so it chooses without branches.

import { Entry } from "./registers";

export const ENTRY_BYTES = 4 * Entry.Words;

export function rankIn(entry: i32): i32 {
  return load<i32>(entry, 4 * Entry.Rank);
}

function precedes(entry: i32, time: f64, rank: i32): i32 {
  const own = load<f64>(entry);
  return i32(own < time) | (i32(own === time) & i32(inline.always(rankIn(entry)) < rank));
}

/** Of the entry at `left` and the one after it, if that is before `end`. */
function earlierOf(left: i32, end: i32): i32 {
  const right = left + ENTRY_BYTES;
  const leads = inline.always(precedes(right, load<f64>(left), inline.always(rankIn(left))));
  return left + ENTRY_BYTES * (leads & i32(right < end));
}

/** As `QueueHeap.spanEnd`, for the entries from `heap` to `end`. */
export function spanEnd(heap: i32, end: i32): f64 {
  if (heap + ENTRY_BYTES === end) return Infinity;
  const rival = inline.always(earlierOf(heap + ENTRY_BYTES, end));
  return load<f64>(rival) + <f64>i32(inline.always(rankIn(heap)) < inline.always(rankIn(rival)));
}

/** Gives the first entry a new time, and lets it sink to its place. */
export function sinkFirst(heap: i32, end: i32, time: f64): void {
  const rank = inline.always(rankIn(heap));
  let entry = heap;
  for (let left = heap + ENTRY_BYTES; left < end; left = 2 * entry - heap + ENTRY_BYTES) {
    const child = inline.always(earlierOf(left, end));
    if (!inline.always(precedes(child, time, rank))) break;
    store<f64>(entry, load<f64>(child));
    store<i32>(entry, inline.always(rankIn(child)), 4 * Entry.Rank);
    entry = child;
  }
  store<f64>(entry, time);
  store<i32>(entry, rank, 4 * Entry.Rank);
}
