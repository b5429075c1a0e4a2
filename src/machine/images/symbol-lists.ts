import { memorySource } from "../../base/byte-source.js";
import { decompress } from "../../base/compression/decompress.js";
import { unlessDamaged } from "../../base/errors.js";
import { ElfFile, SectionType } from "../elf/elf-file.js";
import { readSymbols } from "../elf/elf-symbols.js";
import { readGoFunctions } from "../elf/go-functions.js";
import type { SymbolRows } from "../symbols/symbol-rows.js";
import type { Binary } from "./binary.js";

const MAX_EMBEDDED_SIZE = 1 << 28;

/** The symbols of a mapped file: its own, else those of a separate debug file, else those that stripping left. */
export function readSymbolLists(binary: Binary): SymbolRows[] {
  const { elf } = binary;
  const listsOf = (holder: ElfFile | undefined, ...types: SectionType[]): SymbolRows[] =>
    types.flatMap((type) => {
      const table = holder?.sectionOfType(type);
      return holder && table ? [readSymbols(holder, table, elf)] : [];
    });
  const full = binary.fileThat((it) => it.sectionOfType(SectionType.Symbols) !== undefined);
  if (full) return listsOf(full.elf, SectionType.Symbols, SectionType.DynamicSymbols);
  const go = readGoFunctions(elf);
  const embedded = listsOf(unpackEmbedded(elf), SectionType.Symbols);
  return [...embedded, ...listsOf(elf, SectionType.DynamicSymbols), ...(go ? [go] : [])];
}

/** `.gnu_debugdata` is a small ELF file, packed with xz, with the symbols that `.dynsym` lacks. */
function unpackEmbedded(elf: ElfFile): ElfFile | undefined {
  const packed = elf.contentsOf(elf.sectionNamed(".gnu_debugdata"));
  if (packed.length === 0) return undefined;
  return unlessDamaged(() => ElfFile.open(memorySource(decompress("xz", packed, MAX_EMBEDDED_SIZE))));
}
