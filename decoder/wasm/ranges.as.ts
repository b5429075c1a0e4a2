// AssemblyScript. Remembers answers that hold for a range of code, so that JavaScript is asked once for each function,
// and not for each address. Most code is met while JavaScript is still interpreted.

import { Range, RangeCache } from "../code/range-layout";
import { offsetOf, regionOf } from "./sites.as";

/** How many cells of code on each side of an address are given its range. */
const CELLS_AROUND = 64;
const NO_REGION = -1;

function entryOf(cache: i32, region: i32, cell: i64): i32 {
  return cache + RangeCache.FirstCell + 4 * ((<i32>cell + region * RangeCache.RegionStride) & (RangeCache.Cells - 1));
}

function cellOf(offset: f64): i64 {
  return <i64>offset >> RangeCache.CellShift;
}

export function holds(range: i32, site: i32): bool {
  const offset = offsetOf(site);
  const isInside = offset >= load<f64>(range, Range.From) && offset < load<f64>(range, Range.To);
  return isInside && load<i32>(range, Range.Region) === regionOf(site);
}

/** The record of the range that holds a site, or 0. */
export function knownRange(cache: i32, site: i32): i32 {
  const cell = cellOf(offsetOf(site));
  // Where functions share a cell, each is likely to be the last that was seen in a cell next to it.
  for (let next = cell - 1; next <= cell + 1; next++) {
    const range = load<i32>(entryOf(cache, regionOf(site), next));
    if (range !== 0 && holds(range, site)) return range;
  }
  return 0;
}

/** A record for JavaScript to fill in. It is valid until `keepRange` has been called many times. */
export function spareRange(cache: i32): i32 {
  const range = cache + RangeCache.FirstRecord + RangeCache.RecordBytes * (load<i32>(cache) & (RangeCache.Records - 1));
  store<i32>(range, NO_REGION, Range.Region);
  return range;
}

/** Call when the spare record has the range around a site. */
export function keepRange(cache: i32, site: i32, range: i32): void {
  const region = regionOf(site);
  const cell = cellOf(offsetOf(site));
  store<i32>(cache, load<i32>(cache) + 1);
  store<i32>(range, region, Range.Region);
  const first = max(cellOf(load<f64>(range, Range.From)), cell - CELLS_AROUND);
  const last = min(cellOf(load<f64>(range, Range.To) - 1), cell + CELLS_AROUND);
  for (let next = first; next <= last; next++) store<i32>(entryOf(cache, region, next), range);
}
