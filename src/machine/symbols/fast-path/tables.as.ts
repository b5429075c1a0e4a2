// AssemblyScript. The loops over all symbols of a file, as in elf-symbols.ts and ranking.ts.

import { Distance, ElfBinding, Placement, SymbolType, Visibility } from "../../elf/symbol-layout";
import { Binding } from "../binding";

const DIGIT_BITS = 8;
const DIGITS = 1 << DIGIT_BITS;
const HIGH_UNIT: f64 = 4294967296;

function isWanted(info: i32, placement: i32): bool {
  const type = info & 15;
  if (type !== SymbolType.Label)
    return type === SymbolType.Function || type === SymbolType.Object || type === SymbolType.IndirectFunction;
  const visibility = (info >> 8) & 3;
  if (visibility === Visibility.Hidden || visibility === Visibility.Internal) return false;
  return load<f64>(placement, 8 * Placement.TakesLabels) !== 0;
}

/** Fills the columns of `SymbolRows` from the symbols between `table` and `end`. Returns the number of rows. */
export function scan(
  table: i32,
  end: i32,
  is64: bool,
  placements: i32,
  sectionCount: i32,
  starts: i32,
  sizes: i32,
  bindings: i32,
  units: i32,
  nameKeys: i32,
): i32 {
  let row = 0;
  let unit = 0;
  for (let at = table; at < end; at += is64 ? 24 : 16) {
    const info = load<i32>(at + (is64 ? 4 : 12));
    if ((info & 15) === SymbolType.File) unit++;
    if (info >>> 16 >= sectionCount || load<i32>(at) === 0) continue;
    const placement = placements + 8 * Placement.Reals * (info >>> 16);
    const offset = load<f64>(placement, 8 * Placement.Offset);
    if (offset < 0 || !inline.always(isWanted(info, placement))) continue;
    const high = is64 ? load<i32>(at, 12) - <i32>(<i64>load<f64>(placement, 8 * Placement.AddressHigh)) : 0;
    const low = <f64>load<u32>(at + (is64 ? 8 : 4)) - load<f64>(placement, 8 * Placement.AddressLow);
    const start = offset + low + <f64>high * HIGH_UNIT;
    if (start < 0 || high >= Distance.MaxHigh) continue;
    const bind = (info >> 4) & 15;
    store<f64>(starts + 8 * row, start);
    store<f64>(sizes + 8 * row, <f64>load<u32>(at + (is64 ? 16 : 8)));
    store<u8>(
      bindings + row,
      bind === ElfBinding.Global ? Binding.Global : bind === ElfBinding.Weak ? Binding.Weak : Binding.Local,
    );
    store<i32>(units + 4 * row, unit);
    store<i32>(nameKeys + 4 * row, load<i32>(at));
    row++;
  }
  return row;
}

function counterOf(counters: i32, starts: i32, row: i32, shift: u64): i32 {
  return counters + 4 * (<i32>(<u64>load<f64>(starts + 8 * row) >> shift) & (DIGITS - 1));
}

/** One pass of a radix sort, which moves the rows in `from` to `to`. */
function sortByDigit(starts: i32, count: i32, from: i32, to: i32, counters: i32, shift: u64): void {
  memory.fill(counters, 0, 4 * DIGITS);
  for (let row = 0; row < count; row++) {
    const counter = inline.always(counterOf(counters, starts, row, shift));
    store<i32>(counter, load<i32>(counter) + 4);
  }
  for (let counter = counters, place = to; counter < counters + 4 * DIGITS; counter += 4) {
    const size = load<i32>(counter);
    store<i32>(counter, place);
    place += size;
  }
  for (let at = from; at < from + 4 * count; at += 4) {
    const counter = inline.always(counterOf(counters, starts, load<i32>(at), shift));
    store<i32>(load<i32>(counter), load<i32>(at));
    store<i32>(counter, load<i32>(counter) + 4);
  }
}

/** Fills the columns of a `Ranking`, for starts that are whole and not negative. `counters` has room for 256 words. */
export function rank(
  starts: i32,
  sizes: i32,
  count: i32,
  order: i32,
  ranked: i32,
  enclosing: i32,
  counters: i32,
): void {
  let usedBits: u64 = 0;
  for (let row = 0; row < count; row++) {
    usedBits |= <u64>load<f64>(starts + 8 * row);
    store<i32>(order + 4 * row, row);
  }
  // Until it is filled, `enclosing` serves as the second list.
  for (let shift: u64 = 0; shift < 64 - clz(usedBits); shift += 2 * DIGIT_BITS) {
    sortByDigit(starts, count, order, enclosing, counters, shift);
    sortByDigit(starts, count, enclosing, order, counters, shift + DIGIT_BITS);
  }
  for (let next = 0; next < count; next++) {
    const start = load<f64>(starts + 8 * load<i32>(order + 4 * next));
    let outer = next - 1;
    while (outer >= 0 && load<f64>(ranked + 8 * outer) + load<f64>(sizes + 8 * load<i32>(order + 4 * outer)) <= start)
      outer = load<i32>(enclosing + 4 * outer);
    store<f64>(ranked + 8 * next, start);
    store<i32>(enclosing + 4 * next, outer);
  }
}
