import { cString } from "../../perf-data/layout.js";
import { Binding, SymbolKind, SymbolRows } from "../symbols/symbol-rows.js";
import { type ElfFile, type Section, SectionType } from "./elf-file.js";

const enum SymbolType {
  Label = 0,
  Object = 1,
  Function = 2,
  File = 4,
  IndirectFunction = 10,
}

const enum Visibility {
  Internal = 1,
  Hidden = 2,
}

const enum ElfBinding {
  Global = 1,
  Weak = 2,
}

/** Where a section's symbols lie in the mapped file. Its address is two halves, to spare BigInts. */
interface Placement {
  readonly offset: number;
  readonly addressLow: number;
  readonly addressHigh: number;
  readonly takesLabels: boolean;
}

/** The limit on the upper half of an offset, which keeps it exact in a double. */
const MAX_HIGH = 0x10000;
/** Section indexes from here on have special meanings, such as "absolute". */
const FIRST_RESERVED_SECTION = 0xff00;
const MAX_IMPORTED_NAME = 4000;

/**
 * The functions, objects and labels of one symbol section of `elf`, by their offsets in `mapped`, which is another file
 * when `elf` holds only debug information. `mapped.addressOf` turns such an offset into a virtual address.
 */
export function readSymbols(elf: ElfFile, table: Section, mapped: ElfFile = elf): SymbolRows {
  const bytes = elf.contentsOf(table);
  const strings = elf.contentsOf(elf.sections[table.link]);
  const count = Math.floor(bytes.length / symbolSize(elf));
  const symbols = new Uint8Array(bytes.buffer, bytes.byteOffset, count * symbolSize(elf));
  const placements = elf.sections.slice(0, FIRST_RESERVED_SECTION).map((section) => placementOf(section, mapped));
  const rows = new SymbolRows(count, strings);
  addSymbols(symbols, elf.is64, placements, rows);
  return rows;
}

function addSymbols(symbols: Uint8Array, is64: boolean, placements: (Placement | undefined)[], rows: SymbolRows): void {
  const words = new Int32Array(symbols.buffer, symbols.byteOffset, symbols.length / 4);
  const [stride, infoAt, valueAt, sizeAt] = is64 ? [6, 1, 2, 4] : [4, 3, 1, 2];
  let unit = 0;
  for (let at = 0; at < words.length; at += stride) {
    // From the lowest bit: 4 of type, 4 of binding, 8 that begin with the visibility, and 16 of section index.
    const info = words[at + infoAt];
    if ((info & 15) === SymbolType.File) unit++;
    const placement = placements[info >>> 16];
    if (!placement || words[at] === 0 || !isWanted(info, placement.takesLabels)) continue;
    const high = is64 ? (words[at + valueAt + 1] - placement.addressHigh) | 0 : 0;
    const start = placement.offset + (words[at + valueAt] >>> 0) - placement.addressLow + high * 2 ** 32;
    if (start < 0 || high >= MAX_HIGH) continue;
    const bind = (info >> 4) & 15;
    const binding =
      bind === ElfBinding.Global ? Binding.Global : bind === ElfBinding.Weak ? Binding.Weak : Binding.Local;
    const kind = (info & 15) === SymbolType.IndirectFunction ? SymbolKind.Indirect : SymbolKind.Plain;
    rows.add(start, words[at + sizeAt] >>> 0, binding, kind, words[at], unit);
  }
}

function isWanted(info: number, takesLabels: boolean): boolean {
  const type = info & 15;
  if (type !== SymbolType.Label)
    return type === SymbolType.Function || type === SymbolType.Object || type === SymbolType.IndirectFunction;
  const visibility = (info >> 8) & 3;
  return takesLabels && visibility !== Visibility.Hidden && visibility !== Visibility.Internal;
}

/** A symbol as a relocation refers to it. Its address is 0 if another file defines it. */
export interface SymbolEntry {
  readonly name: string;
  readonly address: bigint;
}

export function symbolEntryAt(elf: ElfFile, table: Section | undefined, index: number): SymbolEntry | undefined {
  const size = symbolSize(elf);
  const entry = table && (index + 1) * size <= table.size ? elf.bytesAt(table.offset + index * size, size) : undefined;
  const strings = table && elf.sections[table.link];
  if (!strings || entry?.length !== size) return undefined;
  const key = entry.readUInt32LE(0);
  const text = elf.bytesAt(strings.offset + key, Math.min(strings.size - key, MAX_IMPORTED_NAME));
  return { name: cString(text, 0), address: elf.wordIn(entry, elf.wordSize) };
}

function symbolSize(elf: ElfFile): number {
  return elf.is64 ? 24 : 16;
}

/** Undefined for a section whose symbols are left out. */
function placementOf(section: Section, mapped: ElfFile): Placement | undefined {
  const offset = section.isAllocated ? offsetOf(section, mapped) : undefined;
  if (offset === undefined) return undefined;
  const address = mapped.isRelocatable ? 0n : section.address;
  return {
    offset,
    addressLow: Number(address & 0xffffffffn),
    addressHigh: Number(address >> 32n),
    takesLabels: section.name.includes("text") || section.name.includes("data"),
  };
}

function offsetOf(section: Section, mapped: ElfFile): number | undefined {
  const loaded = mapped.isRelocatable ? undefined : mapped.offsetOf(section.address);
  const offset = loaded ?? mapped.sectionNamed(section.name)?.offset;
  if (offset === undefined || offset >= MAX_HIGH * 2 ** 32) return undefined;
  // Zero-filled data has no bytes in the file, so the offsets that it would have may be those of code.
  const isZeroFilled = section.type === SectionType.NoBits && section.name.includes("bss");
  return isZeroFilled && isFollowedByCode(offset, section.size, mapped) ? undefined : offset;
}

function isFollowedByCode(offset: number, size: number, mapped: ElfFile): boolean {
  return (
    mapped.isRelocatable ||
    mapped.segments.some((it) => it.isExecutable && it.offset < offset + size && offset < it.offset + it.fileSize)
  );
}
