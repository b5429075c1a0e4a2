// AssemblyScript. Words an address as `Places.described` does. JavaScript is asked once for each function, and not for
// each address, since most addresses are met while it is still interpreted.

import { addressOf, offsetOf, regionOf } from "../../../decoder/fast-path/sites.as";
import { describe, leadOf, makeRoom } from "./host.as";
import { Index, Room, Stretch, Style, Word } from "./line-registers";
import { copy, setWord, word } from "./moves.as";

const ADDRESS_WIDTH = 16;
/** How many lines of code on each side of an address are given its stretch. */
const LINES_AROUND = 32;

function entryOf(block: usize, region: i32, line: i64): i32 {
  return word(block, Word.Index) + 4 * ((<i32>line + region * Index.RegionStride) & (Index.Entries - 1));
}

function lineOf(offset: f64): i64 {
  return <i64>offset >> Index.LineShift;
}

/** Returns 0 if JavaScript must word the site. */
function stretchOf(block: usize, site: i32): i32 {
  const region = regionOf(site);
  const offset = offsetOf(site);
  const line = lineOf(offset);
  const known = load<i32>(entryOf(block, region, line));
  const isOfRegion = known !== 0 && load<i32>(known, Stretch.Region) === region;
  if (isOfRegion && offset >= load<f64>(known, Stretch.From) && offset < load<f64>(known, Stretch.To)) return known;
  const stretch = (word(block, Word.Free) + 7) & ~7;
  if (!describe(site, stretch)) return 0;
  setWord(block, Word.Free, stretch + Stretch.Bytes);
  store<i32>(stretch, region, Stretch.Region);
  const first = max(lineOf(load<f64>(stretch, Stretch.From)), line - LINES_AROUND);
  const last = min(lineOf(load<f64>(stretch, Stretch.To) - 1), line + LINES_AROUND);
  for (let next = first; next <= last; next++) store<i32>(entryOf(block, region, next), stretch);
  return stretch;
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

/** Makes the opening for a source with these flags, or the closing for a target. Returns 0 if JavaScript must. */
export function placePiece(block: usize, event: i32, flags: i32, site: i32): i32 {
  const lead = leadOf(event, flags);
  if (lead === 0) return 0;
  if (word(block, Word.Free) + Room.Piece > word(block, Word.FreeEnd)) makeRoom();
  const stretch = stretchOf(block, site);
  if (stretch === 0) return 0;
  const piece = word(block, Word.Free) + 4;
  let at = copy(lead, piece);
  v128.store(at, i8x16.splat(0x20));
  at += ADDRESS_WIDTH;
  writeHex(<u64>addressOf(site), at);
  at = copy(load<i32>(stretch, Stretch.Name), at);
  const offset = offsetOf(site) - load<f64>(stretch, Stretch.SymbolStart);
  if (offset >= 0) {
    at += hexWidth(<u64>offset);
    writeHex(<u64>offset, at);
  }
  at = copy(load<i32>(stretch, Stretch.File), at);
  if (flags === Style.Closing) store<u8>(at++, 0x0a);
  store<i32>(piece - 4, at - piece);
  setWord(block, Word.Free, at);
  return piece;
}
