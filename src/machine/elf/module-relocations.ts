import type { ElfFile, Section } from "./elf-file.js";

/** What the kernel fills in at one place of a module, when it loads that. */
export interface ModuleRelocation {
  /** Of the place, in its section. */
  readonly offset: number;
  readonly type: number;
  /** What it refers to: the index of a section, and an offset in that. Undefined if its symbol is not in the file. */
  readonly target: { readonly section: number; readonly offset: number } | undefined;
}

/** Of a relocation, and of a symbol. */
const ENTRY_SIZE = 24;

/** The entries of one `.rela` section of a 64-bit module. */
export function* moduleRelocations(elf: ElfFile, table: Section | undefined): Generator<ModuleRelocation> {
  const entries = elf.contentsOf(table);
  const symbols = elf.keptContentsOf(table && elf.sections[table.link]);
  for (let at = 0; at + ENTRY_SIZE <= entries.length; at += ENTRY_SIZE) {
    const symbol = entries.readUInt32LE(at + 12) * ENTRY_SIZE;
    const addend = entries.readInt32LE(at + 16);
    const target =
      symbol + ENTRY_SIZE <= symbols.length
        ? { section: symbols.readUInt16LE(symbol + 6), offset: symbols.readUInt32LE(symbol + 8) + addend }
        : undefined;
    yield { offset: entries.readUInt32LE(at), type: entries.readUInt32LE(at + 8), target };
  }
}
