// AssemblyScript. Builds ordinary blocks just as `BlockCache` would. Most blocks are met in the first moments of a run,
// when JavaScript is still interpreted, while this runs at nearly full speed from the start.

import { Block, Exit, Head, Page, Region, Shape } from "../code/block-layout";
import { loadPage, reports, rowlessAround } from "./host.as";
import { Measure, measure } from "./lengths.as";
import { holds, keepRange, knownRange, spareRange } from "./ranges.as";
import { DecoderI32, Table } from "./registers";
import { blockAt, near, offsetOf, regionOf, regionWord } from "./sites.as";
import { word } from "./state.as";

/** Direct branches in a row. A longer chain may be a circle. */
const MAX_CHAIN = 32;
const FIRST_OF_PTWRITE_MARK = 0x0f;

/** The address of the code at an offset, or 0 unless the longest instruction would be at hand there. */
function codeAt(region: i32, offset: i32): i32 {
  const page = offset >> Page.Shift;
  const slot = (page + region * Page.RegionStride) & (Page.Slots - 1);
  const entry = word(DecoderI32.PagesAddress) + 4 * Page.Words * slot;
  if (load<i32>(entry, 4 * Page.Region) !== region || load<i32>(entry, 4 * Page.Number) !== page)
    loadPage(slot, region, page);
  const within = offset - (page << Page.Shift);
  if (within + Page.Overlap > load<i32>(entry, 4 * Page.Length)) return 0;
  return word(DecoderI32.CodeAddress) + Page.Bytes * slot + within;
}

/** Whether a direct jump is known to need no row. */
function isRowless(from: i32, to: i32): bool {
  const cache = word(DecoderI32.RowlessRangesAddress);
  let range = knownRange(cache, from);
  if (range === 0) {
    range = spareRange(cache);
    if (!rowlessAround(from, range)) return false;
    keepRange(cache, from, range);
  }
  return holds(range, to);
}

function isReported(head: i32, last: i32, taken: i32): bool {
  const flags = (head >> Head.FlagsShift) & Head.FlagsMask;
  if (flags & word(DecoderI32.ReportedFlags)) return true;
  if (word(DecoderI32.RowlessRangesAddress) === 0) return false;
  const isDirectJump = (head & Head.ExitMask) <= Exit.Conditional;
  return !(isDirectJump && isRowless(last, taken)) && reports(flags, last, taken);
}

/** Whether the block that a direct branch leads to is there, or can be built, and leads into no circle. */
function leadsOn(target: i32, depth: i32): bool {
  const head = load<i32>(blockAt(target));
  if (head === Head.Unbuilt) return depth < MAX_CHAIN && buildChain(target, depth + 1);
  return (head & Head.ExitMask) !== Exit.Endless;
}

function buildChain(site: i32, depth: i32): bool {
  const region = regionOf(site);
  const regionSize = regionWord(region, Region.Size);
  if (offsetOf(site) >= <f64>regionSize) return false;
  const offset = <i32>offsetOf(site);
  let length = 0;
  let size = 0;
  let code = 0;
  let measured = 0;
  do {
    code = codeAt(region, offset + size);
    measured = code === 0 ? Measure.Unusual : measure(code, regionWord(region, Region.Is64) !== 0);
    size += measured & Measure.SizeMask;
    if (measured === Measure.Unusual || size >= regionSize - offset || ++length > Shape.MaxLength) return false;
  } while (measured >> Measure.KindShift === 0);

  const head = load<i32>(word(DecoderI32.TablesAddress) + 4 * (Table.Heads + (measured >> Measure.KindShift)));
  const exit = head & Head.ExitMask;
  const lastSize = measured & Measure.SizeMask;
  const displacementSize = (measured >> Measure.DisplacementShift) & Measure.SizeMask;
  const displacement = displacementSize === 1 ? <i32>load<i8>(code + lastSize - 1) : load<i32>(code + lastSize - 4);
  let taken = 0;
  if (displacementSize !== 0) {
    if (exit === Exit.Call && displacement === 0) return false;
    if (displacement === Shape.PtwriteMarkSize && load<u8>(code + lastSize) === FIRST_OF_PTWRITE_MARK) return false;
    taken = near(site, <i64>size + displacement);
    if (taken === 0) return false;
  }
  const last = near(site, size - lastSize);
  const next = near(site, size);
  if (last === 0 || next === 0) return false;
  if ((exit === Exit.Jump || exit === Exit.Call) && !leadsOn(taken, depth)) return false;

  const block = blockAt(site);
  store<i32>(block, head | (length << Head.LengthShift) | (isReported(head, last, taken) ? Head.Reported : 0));
  store<i32>(block, exit === Exit.Jump ? taken : next, 4 * Block.Next);
  store<i32>(block, taken, 4 * Block.Taken);
  store<i32>(block, last, 4 * Block.Last);
  store<u8>(word(DecoderI32.SizesAddress) + last, lastSize);
  return true;
}

/**
 * Builds the block at `site`, with all that direct branches lead through. Returns false if it must leave that undone.
 */
export function build(site: i32): bool {
  return load<i32>(blockAt(site)) === Head.Unbuilt && buildChain(site, 0);
}

function sizeAfter(site: i32, distance: i32): i32 {
  const region = regionOf(site);
  const offset = offsetOf(site) + <f64>distance;
  const code = offset < <f64>regionWord(region, Region.Size) ? codeAt(region, <i32>offset) : 0;
  return code === 0 ? 0 : measure(code, regionWord(region, Region.Is64) !== 0) & Measure.SizeMask;
}

/** 0 for an unusual instruction. */
export function sizeAt(site: i32): i32 {
  return sizeAfter(site, 0);
}

/** How many instructions fill the `distance` bytes from a site on. 0 if none ends there, or one is unusual. */
export function instructionsUpTo(site: i32, distance: i32): i32 {
  let count = 0;
  let done = 0;
  for (let size = 1; size !== 0 && done < distance; done += size, count++) size = sizeAfter(site, done);
  return done === distance ? count : 0;
}

/** The instruction that comes `index` after a site, or 0 if one on the way is unusual. */
export function siteOfInstruction(site: i32, index: i32): i32 {
  let distance = 0;
  for (let count = 0; count < index; count++) {
    const size = sizeAfter(site, distance);
    if (size === 0) return 0;
    distance += size;
  }
  return near(site, distance);
}
