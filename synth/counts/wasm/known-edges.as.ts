// AssemblyScript. Counts the edges that an `EdgeTable` already has, without JavaScript's checks of bounds.

import { BranchFlag } from "../../../decoder/code/branch-flags";
import { Column } from "../../samples/batch-layout";
import { Edge, EdgeHash, EdgeSum } from "../edge-layout";

const SLOT_BYTES = 4 * Edge.Words;

/**
 * Takes the samples of a batch from `first` on, each as an edge that starts where the sample before it went. It stops at
 * another event or context, at the end of a trace and at an edge that is new, and returns where that is.
 */
export function addKnown(batch: i32, first: i32, length: i32, keys: i32, sums: i32, shift: i32): i32 {
  const event = load<i32>(batch + 4 * (first - 1), Column.Event);
  const context = load<i32>(batch + 4 * (first - 1), Column.Context);
  const mask = (-1 >>> shift) * SLOT_BYTES;
  let start = load<i32>(batch + 4 * (first - 1), Column.Target);
  let before = load<f64>(batch + 8 * (first - 1), Column.Time);
  for (let sample = first; sample < length; sample++) {
    const words = batch + 4 * sample;
    if ((load<i32>(words, Column.Event) ^ event) | (load<i32>(words, Column.Context) ^ context)) return sample;
    const from = load<i32>(words, Column.Source);
    const to = load<i32>(words, Column.Target);
    const flags = load<i32>(words, Column.Flags);
    if (flags & BranchFlag.TraceEnd) return sample;
    let slot = ((start * EdgeHash.Start + from * EdgeHash.From + to * EdgeHash.To) >>> shift) * SLOT_BYTES;
    while (
      (load<i32>(keys + slot, 4 * Edge.Start) ^ start) |
      (load<i32>(keys + slot, 4 * Edge.From) ^ from) |
      (load<i32>(keys + slot, 4 * Edge.To) ^ to) |
      (load<i32>(keys + slot, 4 * Edge.Kind) ^ flags)
    ) {
      if (load<i32>(keys + slot, 4 * Edge.Kind) === 0) return sample;
      slot = (slot + SLOT_BYTES) & mask;
    }
    const now = load<f64>(batch + 8 * sample, Column.Time);
    store<f64>(sums + slot, load<f64>(sums + slot, 8 * EdgeSum.Count) + 1, 8 * EdgeSum.Count);
    store<f64>(sums + slot, load<f64>(sums + slot, 8 * EdgeSum.Time) + (now - before), 8 * EdgeSum.Time);
    start = to;
    before = now;
  }
  return length;
}
