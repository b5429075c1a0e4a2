import { Binding } from "../symbols/binding.js";
import type { SymbolKernel } from "../symbols/fast-path/tables.js";
import { SymbolRows } from "../symbols/symbol-rows.js";
import { type ElfFile, type Section, SectionType, stringAt } from "./elf-file.js";
import { Distance, ElfBinding, Placement, SymbolType, Visibility } from "./symbol-layout.js";

/** Section indexes from here on have special meanings, such as "absolute". */
const FIRST_RESERVED_SECTION = 0xff00;

/**
 * The functions, objects and labels of one symbol section of `elf`, by their offsets in `mapped`, which is another file
 * when `elf` holds only debug information. `mapped.addressOf` turns such an offset into a virtual address.
 */
export function readSymbols(elf: ElfFile, table: Section, mapped: ElfFile = elf, kernel?: SymbolKernel): SymbolRows {
  // The PLT needs the dynamic symbols again.
  const bytes = table.type === SectionType.DynamicSymbols ? elf.keptContentsOf(table) : elf.contentsOf(table);
  const strings = elf.keptContentsOf(elf.sections[table.link]);
  const count = Math.floor(bytes.length / symbolSize(elf));
  const symbols = new Uint8Array(bytes.buffer, bytes.byteOffset, count * symbolSize(elf));
  const placements = placementsOf(elf.sections.slice(0, FIRST_RESERVED_SECTION), mapped);
  const rows = new SymbolRows(count, (key) => stringAt(strings, key));
  if (!kernel?.scan(symbols, elf.is64, placements, rows)) scan(symbols, elf.is64, placements, rows);
  return rows;
}

function scan(symbols: Uint8Array, is64: boolean, placements: Float64Array, rows: SymbolRows): void {
  const words = new Int32Array(symbols.buffer, symbols.byteOffset, symbols.length / 4);
  const [stride, infoAt, valueAt, sizeAt] = is64 ? [6, 1, 2, 4] : [4, 3, 1, 2];
  let unit = 0;
  for (let at = 0; at < words.length; at += stride) {
    // From the lowest bit: 4 of type, 4 of binding, 8 that begin with the visibility, and 16 of section index.
    const info = words[at + infoAt];
    if ((info & 15) === SymbolType.File) unit++;
    const placement = (info >>> 16) * Placement.Reals;
    if (placement >= placements.length || words[at] === 0) continue;
    const offset = placements[placement + Placement.Offset];
    if (offset < 0 || !isWanted(info, placements[placement + Placement.TakesLabels] !== 0)) continue;
    const high = is64 ? (words[at + valueAt + 1] - placements[placement + Placement.AddressHigh]) | 0 : 0;
    const low = (words[at + valueAt] >>> 0) - placements[placement + Placement.AddressLow];
    const start = offset + low + high * 2 ** 32;
    if (start < 0 || high >= Distance.MaxHigh) continue;
    const bind = (info >> 4) & 15;
    const binding =
      bind === ElfBinding.Global ? Binding.Global : bind === ElfBinding.Weak ? Binding.Weak : Binding.Local;
    rows.add(start, words[at + sizeAt] >>> 0, binding, words[at], unit);
  }
}

function isWanted(info: number, takesLabels: boolean): boolean {
  const type = info & 15;
  if (type !== SymbolType.Label)
    return type === SymbolType.Function || type === SymbolType.Object || type === SymbolType.IndirectFunction;
  const visibility = (info >> 8) & 3;
  return takesLabels && visibility !== Visibility.Hidden && visibility !== Visibility.Internal;
}

/** Gives the names of a symbol section by index, as relocations refer to them. */
export function symbolNames(elf: ElfFile, table: Section | undefined): (index: number) => string | undefined {
  const bytes = elf.keptContentsOf(table);
  const strings = elf.keptContentsOf(table && elf.sections[table.link]);
  return (index) => {
    const at = index * symbolSize(elf);
    return (at + 4 <= bytes.length && stringAt(strings, bytes.readUInt32LE(at))) || undefined;
  };
}

function symbolSize(elf: ElfFile): number {
  return elf.is64 ? 24 : 16;
}

/** A `Placement` for each section. */
function placementsOf(sections: readonly Section[], mapped: ElfFile): Float64Array {
  const placements = new Float64Array(sections.length * Placement.Reals).fill(-1);
  sections.forEach((section, index) => {
    const offset = section.isAllocated ? offsetOf(section, mapped) : undefined;
    if (offset === undefined) return;
    const { name } = section;
    const address = mapped.isRelocatable ? 0n : section.address;
    const at = index * Placement.Reals;
    placements[at + Placement.Offset] = offset;
    placements[at + Placement.AddressLow] = Number(address & 0xffffffffn);
    placements[at + Placement.AddressHigh] = Number(address >> 32n);
    placements[at + Placement.TakesLabels] = name.includes("text") || name.includes("data") ? 1 : 0;
  });
  return placements;
}

function offsetOf(section: Section, mapped: ElfFile): number | undefined {
  const loaded = mapped.isRelocatable ? undefined : mapped.offsetOf(section.address);
  const offset = loaded ?? mapped.sectionNamed(section.name)?.offset;
  if (offset === undefined || offset >= Distance.MaxHigh * 2 ** 32) return undefined;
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
