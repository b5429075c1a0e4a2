// AssemblyScript. Formats an address as `AddressFormatter.described` does. JavaScript is asked once for each function,
// and not for each address, since most addresses are met while it is still interpreted.

import { addressOf, offsetOf, regionOf } from "../../../../decoder/wasm/sites.as";
import { describe, leadOf, makeRoom } from "./host.as";
import { copy } from "./moves.as";
import { Index, LineI32, RangeRecord, Room, Style } from "./registers";
import { setWord, word } from "./state.as";

const ADDRESS_WIDTH = 16;
/** How many lines of code on each side of an address are given its range. */
const LINES_AROUND = 32;

function entryOf(block: usize, region: i32, line: i64): i32 {
  return word(block, LineI32.Index) + 4 * ((<i32>line + region * Index.RegionStride) & (Index.Entries - 1));
}

function lineOf(offset: f64): i64 {
  return <i64>offset >> Index.LineShift;
}

/** Returns 0 if JavaScript must format the site. */
function rangeOf(block: usize, site: i32): i32 {
  const region = regionOf(site);
  const offset = offsetOf(site);
  const line = lineOf(offset);
  const known = load<i32>(entryOf(block, region, line));
  const isOfRegion = known !== 0 && load<i32>(known, RangeRecord.Region) === region;
  if (isOfRegion && offset >= load<f64>(known, RangeRecord.From) && offset < load<f64>(known, RangeRecord.To))
    return known;
  const range = (word(block, LineI32.Free) + 7) & ~7;
  if (!describe(site, range)) return 0;
  setWord(block, LineI32.Free, range + RangeRecord.Bytes);
  store<i32>(range, region, RangeRecord.Region);
  const first = max(lineOf(load<f64>(range, RangeRecord.From)), line - LINES_AROUND);
  const last = min(lineOf(load<f64>(range, RangeRecord.To) - 1), line + LINES_AROUND);
  for (let next = first; next <= last; next++) store<i32>(entryOf(block, region, next), range);
  return range;
}

function hexWidth(value: u64): i32 {
  return <i32>(67 - clz(value | 1)) >> 2;
}

/** Writes the digits that end at `end`. */
function writeHex(value: u64, end: i32): void {
  let rest = value;
  let at = end;
  do {
    const digit = <i32>rest & 15;
    store<u8>(--at, digit + (digit < 10 ? 0x30 : 0x57));
    rest >>= 4;
  } while (rest !== 0);
}

/** Makes the fragment for a source with these flags, or for a target. Returns 0 if JavaScript must. */
export function addressFragment(block: usize, event: i32, flags: i32, site: i32): i32 {
  const lead = leadOf(event, flags);
  if (lead === 0) return 0;
  if (word(block, LineI32.Free) + Room.Fragment > word(block, LineI32.FreeEnd)) makeRoom();
  const range = rangeOf(block, site);
  if (range === 0) return 0;
  const fragment = word(block, LineI32.Free) + 4;
  let at = copy(lead, fragment);
  v128.store(at, i8x16.splat(0x20));
  at += ADDRESS_WIDTH;
  writeHex(<u64>addressOf(site), at);
  at = copy(load<i32>(range, RangeRecord.Name), at);
  const offset = offsetOf(site) - load<f64>(range, RangeRecord.SymbolStart);
  if (offset >= 0) {
    at += hexWidth(<u64>offset);
    writeHex(<u64>offset, at);
  }
  at = copy(load<i32>(range, RangeRecord.File), at);
  if (flags === Style.Target) store<u8>(at++, 0x0a);
  store<i32>(fragment - 4, at - fragment);
  setWord(block, LineI32.Free, at);
  return fragment;
}
