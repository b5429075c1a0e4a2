import { memorySource } from "../../base/byte-source.js";
import { decompress } from "../../base/compression/decompress.js";
import { unlessDamaged } from "../../base/errors.js";
import { ElfFile, SectionType, stringAt } from "../elf/elf-file.js";
import { readSymbols } from "../elf/elf-symbols.js";
import type { SymbolRows } from "../symbols/symbol-rows.js";
import { crc32 } from "./crc32.js";
import type { FilePool } from "./file-pool.js";
import type { SearchPaths } from "./search-paths.js";

export interface SymbolSources {
  readonly paths: SearchPaths;
  readonly files: FilePool;
}

const MAX_EMBEDDED_SIZE = 1 << 28;

/** The symbols of a mapped file: its own, else those of a separate debug file, else those that stripping left. */
export function readSymbolLists(
  elf: ElfFile,
  path: string,
  foundPath: string,
  { paths, files }: SymbolSources,
): SymbolRows[] {
  const listsOf = (holder: ElfFile | undefined, ...types: SectionType[]): SymbolRows[] =>
    types.flatMap((type) => {
      const table = holder?.sectionOfType(type);
      return holder && table ? [readSymbols(holder, table, elf)] : [];
    });
  const full = hasSymbols(elf)
    ? elf
    : (findLinked(elf, path, paths, files) ?? findByBuildId(elf, path, paths, files, foundPath));
  if (full) return listsOf(full, SectionType.Symbols, SectionType.DynamicSymbols);
  return [...listsOf(unpackEmbedded(elf), SectionType.Symbols), ...listsOf(elf, SectionType.DynamicSymbols)];
}

function hasSymbols(elf: ElfFile): boolean {
  return elf.sectionOfType(SectionType.Symbols) !== undefined;
}

function findByBuildId(
  elf: ElfFile,
  path: string,
  paths: SearchPaths,
  files: FilePool,
  foundPath: string,
): ElfFile | undefined {
  const buildId = elf.buildId();
  if (!buildId) return undefined;
  const others = paths.debugFiles(path, buildId).filter((candidate) => candidate !== foundPath);
  return findFirst(others, files, (debug) => debug.buildId() === buildId);
}

/** `.gnu_debuglink` holds a file name and, in its last four bytes, that file's CRC. */
function findLinked(elf: ElfFile, path: string, paths: SearchPaths, files: FilePool): ElfFile | undefined {
  const link = elf.contentsOf(elf.sectionNamed(".gnu_debuglink"));
  if (link.length < 8) return undefined;
  const buildId = elf.buildId();
  return findFirst(paths.linked(path, stringAt(link, 0)), files, (debug) => {
    // Build ids prove as much as the CRC, without reading a file that may have gigabytes.
    const debugId = debug.buildId();
    return buildId && debugId ? buildId === debugId : crc32(debug.source) === link.readUInt32LE(link.length - 4);
  });
}

function findFirst(candidates: string[], files: FilePool, belongs: (debug: ElfFile) => boolean): ElfFile | undefined {
  for (const path of candidates) {
    const debug = unlessDamaged(() => {
      const file = files.open(path);
      const elf = file && ElfFile.open(file);
      return elf && hasSymbols(elf) && belongs(elf) ? elf : undefined;
    });
    if (debug) return debug;
  }
  return undefined;
}

/** `.gnu_debugdata` is a small ELF file, packed with xz, with the symbols that `.dynsym` lacks. */
function unpackEmbedded(elf: ElfFile): ElfFile | undefined {
  const packed = elf.contentsOf(elf.sectionNamed(".gnu_debugdata"));
  if (packed.length === 0) return undefined;
  return unlessDamaged(() => ElfFile.open(memorySource(decompress("xz", packed, MAX_EMBEDDED_SIZE))));
}
