import { Binding, SymbolRows } from "../symbols/symbol-rows.js";
import { type ElfFile, type Section, SectionType, stringAt } from "./elf-file.js";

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

/** Section indexes from here on have special meanings, such as "absolute". */
const FIRST_RESERVED_SECTION = 0xff00;
const BINDING_GLOBAL = 1;
const BINDING_WEAK = 2;

/** Where a section's symbols lie in the file that was mapped. Addresses are two halves, to spare a BigInt for each. */
interface Placement {
  readonly offset: number;
  readonly addressLow: number;
  readonly addressHigh: number;
  readonly takesLabels: boolean;
}

/**
 * The functions, objects and labels of one symbol section of `elf`, by their offsets in `mapped`, which is another file
 * when `elf` holds only debug information. `mapped.addressOf` turns such an offset into a virtual address.
 */
export function readSymbols(elf: ElfFile, table: Section, mapped: ElfFile = elf): SymbolRows {
  const bytes = elf.contentsOf(table);
  const strings = elf.contentsOf(elf.sections[table.link]);
  const { is64 } = elf;
  const entrySize = symbolSize(elf);
  const infoAt = is64 ? 4 : 12;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const placements = elf.sections.slice(0, FIRST_RESERVED_SECTION).map((section) => place(section, mapped));
  const rows = new SymbolRows(Math.floor(bytes.length / entrySize), (key) => stringAt(strings, key));
  let unit = 0;
  for (let at = 0; at + entrySize <= bytes.length; at += entrySize) {
    const info = bytes[at + infoAt];
    const type = info & 15;
    if (type === SymbolType.File) unit++;
    const placement = placements[bytes[at + infoAt + 2] | (bytes[at + infoAt + 3] << 8)];
    const name = view.getUint32(at, true);
    if (placement === undefined || name === 0) continue;
    if (type === SymbolType.Label) {
      const visibility = bytes[at + infoAt + 1] & 3;
      if (!placement.takesLabels || visibility === Visibility.Hidden || visibility === Visibility.Internal) continue;
    } else if (type !== SymbolType.Function && type !== SymbolType.Object && type !== SymbolType.IndirectFunction) {
      continue;
    }
    let start = placement.offset + view.getUint32(at + (is64 ? 8 : 4), true) - placement.addressLow;
    if (is64) start += (view.getUint32(at + 12, true) - placement.addressHigh) * 2 ** 32;
    if (start < 0 || start > Number.MAX_SAFE_INTEGER) continue;
    const bind = info >> 4;
    const binding = bind === BINDING_GLOBAL ? Binding.Global : bind === BINDING_WEAK ? Binding.Weak : Binding.Local;
    rows.add(start, view.getUint32(at + (is64 ? 16 : 8), true), binding, name, unit);
  }
  return rows;
}

/** Gives the names of a symbol section by index, as relocations refer to them. */
export function symbolNames(elf: ElfFile, table: Section | undefined): (index: number) => string | undefined {
  const bytes = elf.contentsOf(table);
  const strings = elf.contentsOf(table && elf.sections[table.link]);
  return (index) => {
    const at = index * symbolSize(elf);
    return (at + 4 <= bytes.length && stringAt(strings, bytes.readUInt32LE(at))) || undefined;
  };
}

function symbolSize(elf: ElfFile): number {
  return elf.is64 ? 24 : 16;
}

function place(section: Section, mapped: ElfFile): Placement | undefined {
  if (!section.isAllocated) return undefined;
  const twin = (): Section | undefined => mapped.sectionNamed(section.name);
  const offset = mapped.isRelocatable ? twin()?.offset : (mapped.offsetOf(section.address) ?? twin()?.offset);
  if (offset === undefined) return undefined;
  // Zero-filled data has no bytes in the file, so the offsets that it would have may be those of code.
  const isZeroFilled = section.type === SectionType.NoBits && section.name.includes("bss");
  if (isZeroFilled && isFollowedByCode(offset, section.size, mapped)) return undefined;
  const address = mapped.isRelocatable ? 0n : section.address;
  return {
    offset,
    addressLow: Number(address & 0xffffffffn),
    addressHigh: Number(address >> 32n),
    takesLabels: /text|data/.test(section.name),
  };
}

function isFollowedByCode(offset: number, size: number, mapped: ElfFile): boolean {
  return (
    mapped.isRelocatable ||
    mapped.segments.some((it) => it.isExecutable && it.offset < offset + size && offset < it.offset + it.fileSize)
  );
}
