// AssemblyScript. Formats an address as `AddressFormatter.described` does.

import { Range } from "../../../../decoder/code/range-layout";
import { keepRange, knownRange, spareRange } from "../../../../decoder/wasm/ranges.as";
import { addressOf, offsetOf } from "../../../../decoder/wasm/sites.as";
import { describe, leadOf, makeRoom } from "./host.as";
import { copy } from "./moves.as";
import { Leads, LineI32, Naming, Room, Style } from "./registers";
import { setWord, word } from "./state.as";

const ADDRESS_WIDTH = 16;

/** Returns 0 if JavaScript must format the site. */
function rangeOf(block: usize, site: i32): i32 {
  const cache = word(block, LineI32.Ranges);
  const known = knownRange(cache, site);
  if (known !== 0) return known;
  const range = spareRange(cache);
  if (!describe(site, range)) return 0;
  keepRange(cache, site, range);
  return range;
}

/** As `leadOf`, without a call of JavaScript for each address. */
function knownLead(block: usize, event: i32, flags: i32): i32 {
  const key = ((event + 1) << Style.EventShift) ^ flags;
  const entry = word(block, LineI32.Leads) + 8 * ((key * Leads.Multiplier) >>> (32 - Leads.IndexBits));
  if (load<i32>(entry) !== key || load<i32>(entry, 4) === 0) {
    store<i32>(entry, key);
    store<i32>(entry, leadOf(event, flags), 4);
  }
  return load<i32>(entry, 4);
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
  const lead = knownLead(block, event, flags);
  if (lead === 0) return 0;
  if (word(block, LineI32.Free) + Room.Fragment > word(block, LineI32.FreeEnd)) makeRoom();
  const range = rangeOf(block, site);
  if (range === 0) return 0;
  const fragment = word(block, LineI32.Free) + 4;
  let at = copy(lead, fragment);
  v128.store(at, i8x16.splat(0x20));
  at += ADDRESS_WIDTH;
  writeHex(<u64>addressOf(site), at);
  at = copy(load<i32>(range, Range.Answer + Naming.Name), at);
  const offset = offsetOf(site) - load<f64>(range, Range.Answer + Naming.SymbolStart);
  if (offset >= 0) {
    at += hexWidth(<u64>offset);
    writeHex(<u64>offset, at);
  }
  at = copy(load<i32>(range, Range.Answer + Naming.File), at);
  if (flags === Style.Target) store<u8>(at++, 0x0a);
  store<i32>(fragment - 4, at - fragment);
  setWord(block, LineI32.Free, at);
  return fragment;
}
