import { type ElfFile, SectionType } from "../elf/elf-file.js";
import { readSymbols } from "../elf/elf-symbols.js";
import type { SymbolRows } from "../symbols/symbol-rows.js";
import type { FilePool } from "./file-pool.js";
import type { SearchPaths } from "./search-paths.js";

export function readSymbolLists(elf: ElfFile, _path: string, _paths: SearchPaths, _files: FilePool): SymbolRows[] {
  const tables = [elf.sectionOfType(SectionType.Symbols), elf.sectionOfType(SectionType.DynamicSymbols)];
  return tables.flatMap((table) => (table ? [readSymbols(elf, table)] : []));
}
