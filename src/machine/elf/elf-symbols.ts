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
/** Keeps offsets exact in a number. */
const MAX_HIGH_DISTANCE = 1 << 16;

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
  const count = Math.floor(bytes.length / symbolSize(elf));
  // A table is read once, before any compiler has seen this loop, and there a typed array far outruns a DataView.
  const stride = symbolSize(elf) / 4;
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, count * stride);
  const [infoAt, valueAt, sizeAt] = is64 ? [1, 2, 4] : [3, 1, 2];
  const placements = elf.sections.slice(0, FIRST_RESERVED_SECTION).map((section) => place(section, mapped));
  const rows = new SymbolRows(count, (key) => stringAt(strings, key));
  let unit = 0;
  for (let at = 0, end = count * stride; at < end; at += stride) {
    // From the lowest bit: 4 of type, 4 of binding, 8 that begin with the visibility, and 16 of section index.
    const info = words[at + infoAt];
    const type = info & 15;
    if (type === SymbolType.File) unit++;
    const placement = placements[info >>> 16];
    const name = words[at];
    if (placement === undefined || name === 0) continue;
    if (type === SymbolType.Label) {
      const visibility = (info >> 8) & 3;
      if (!placement.takesLabels || visibility === Visibility.Hidden || visibility === Visibility.Internal) continue;
    } else if (type !== SymbolType.Function && type !== SymbolType.Object && type !== SymbolType.IndirectFunction) {
      continue;
    }
    let start = placement.offset + (words[at + valueAt] >>> 0) - placement.addressLow;
    const high = is64 ? (words[at + valueAt + 1] - placement.addressHigh) | 0 : 0;
    if (high !== 0) start += high * 2 ** 32;
    if (start < 0 || high >= MAX_HIGH_DISTANCE) continue;
    const bind = (info >> 4) & 15;
    const binding = bind === BINDING_GLOBAL ? Binding.Global : bind === BINDING_WEAK ? Binding.Weak : Binding.Local;
    rows.add(start, words[at + sizeAt] >>> 0, binding, name, unit);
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
  if (offset === undefined || offset >= MAX_HIGH_DISTANCE * 2 ** 32) return undefined;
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
