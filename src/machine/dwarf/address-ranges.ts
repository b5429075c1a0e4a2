import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { Attribute, Form } from "./codes.js";
import type { DebugSection } from "./section.js";
import type { Entry, Unit } from "./unit.js";

const enum RangeKind {
  End = 0,
  IndexedBase = 1,
  IndexedBounds = 2,
  IndexedStartAndLength = 3,
  FromBase = 4,
  Base = 5,
  Bounds = 6,
  StartAndLength = 7,
}

/** The addresses of the code that an entry describes. */
export function addressRangesOf(entry: Entry): OffsetRange[] {
  const list = entry.number(Attribute.Ranges);
  if (list !== undefined) {
    const { unit } = entry;
    if (unit.version < 5) return readPairs(unit, list);
    return readList(unit, entry.form(Attribute.Ranges) === Form.RangeListIndex ? listWithIndex(unit, list) : list);
  }
  const high = entry.number(Attribute.HighPc);
  const from = high === undefined ? undefined : entry.address(Attribute.LowPc);
  if (high === undefined || from === undefined) return [];
  return [{ from, to: entry.address(Attribute.HighPc) ?? from + high }];
}

/** The tables of `.debug_aranges`: where a unit starts, and the addresses of its code. */
export function* readUnitRanges(section: DebugSection): Generator<[number, OffsetRange[]]> {
  for (let start = 0; start < section.size; ) {
    const reader = section.at(start);
    const offsetSize = reader.enterUnit();
    reader.skip(2);
    const unitStart = reader.fixed(offsetSize);
    const addressSize = reader.byte();
    if (addressSize !== 4 && addressSize !== 8) throw section.damaged("is damaged");
    do reader.skip(1);
    while ((reader.position - start) % (2 * addressSize) !== 0);
    const ranges: OffsetRange[] = [];
    // The length ends the table, since a discarded range can look like the pair of zeros that should.
    while (reader.hasMore) {
      const from = reader.fixed(addressSize);
      ranges.push({ from, to: from + reader.fixed(addressSize) });
    }
    yield [unitStart, ranges];
    start = reader.end;
  }
}

function baseAddressOf(unit: Unit): number {
  return unit.linked.root.address(Attribute.LowPc) ?? 0;
}

/** A list of DWARF 4. Those of a split unit stay in the program. */
function readPairs(unit: Unit, position: number): OffsetRange[] {
  const { linked, addressSize } = unit;
  const listsBase = linked === unit ? 0 : (linked.root.number(Attribute.GnuRangesBase) ?? 0);
  const reader = linked.file.section("ranges").at(listsBase + position);
  const baseMark = addressSize === 8 ? -1 : 0xffffffff;
  const ranges: OffsetRange[] = [];
  for (let base = baseAddressOf(unit); ; ) {
    const from = reader.fixed(addressSize);
    const to = reader.fixed(addressSize);
    if (from === 0 && to === 0) return ranges;
    if (from === baseMark) base = to;
    else ranges.push({ from: base + from, to: base + to });
  }
}

function listWithIndex({ root, file, offsetSize }: Unit, index: number): number {
  const headerSize = 2 * offsetSize + 4;
  const base = root.number(Attribute.RangeListsBase) ?? headerSize;
  const offsets = file.section("rnglists").at(base + index * offsetSize);
  return base + offsets.fixed(offsetSize);
}

function readList(unit: Unit, position: number): OffsetRange[] {
  const reader = unit.file.section("rnglists").at(position);
  const address = (): number => reader.fixed(unit.addressSize);
  const indexed = (): number => unit.addressWithIndex(reader.unsigned());
  const withLength = (from: number): OffsetRange => ({ from, to: from + reader.unsigned() });
  const ranges: OffsetRange[] = [];
  for (let base = baseAddressOf(unit); ; ) {
    const kind = reader.byte();
    if (kind === RangeKind.End) return ranges;
    if (kind === RangeKind.Base) base = address();
    else if (kind === RangeKind.IndexedBase) base = indexed();
    else if (kind === RangeKind.FromBase) ranges.push({ from: base + reader.unsigned(), to: base + reader.unsigned() });
    else if (kind === RangeKind.Bounds) ranges.push({ from: address(), to: address() });
    else if (kind === RangeKind.IndexedBounds) ranges.push({ from: indexed(), to: indexed() });
    else if (kind === RangeKind.StartAndLength) ranges.push(withLength(address()));
    else if (kind === RangeKind.IndexedStartAndLength) ranges.push(withLength(indexed()));
    else throw reader.section.damaged("is damaged");
  }
}
