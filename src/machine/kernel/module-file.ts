import { countUpTo } from "../../../decoder/memory/columns.js";
import { type ByteSource, memorySource, readBytes } from "../../base/byte-source.js";
import { type Compression, decompress } from "../../base/compression/decompress.js";
import { ItraceError } from "../../base/errors.js";
import { type ElfFile, type Section, SectionType } from "../elf/elf-file.js";
import type { Image } from "../images/image.js";
import { imageOf, namesFrom } from "../images/names.js";

const MAX_MODULE_BYTES = 1 << 29;
const ENTRY_SIZE = 24;
const MODULE_SUFFIX = /\.ko(\.(xz|gz|zst))?$/;
const COMPRESSIONS: Record<string, Compression> = { xz: "xz", gz: "gzip", zst: "zstd" };
/** The tables of instructions that the kernel rewrites. A jump label's entry is its site, its target and its key. */
const PATCH_TABLES = new Map([
  [".rela__jump_table", 16],
  [".rela.altinstructions", 1],
  [".rela.parainstructions", 1],
]);

/** `snd_seq` for `[snd_seq]` and for `/lib/modules/…/snd-seq.ko.xz`. */
export function moduleNameOf(path: string): string {
  const name = /^\[(.*)\]$/.exec(path)?.[1] ?? path.slice(path.lastIndexOf("/") + 1).replace(MODULE_SUFFIX, "");
  return name.replaceAll("-", "_");
}

/** The contents of a module that is packed, and any other file as it is. */
export function unpackModule(path: string, file: ByteSource): ByteSource {
  const packing = MODULE_SUFFIX.exec(path)?.[2];
  if (!packing || readBytes(file, 1, 3).toString("latin1") === "ELF") return file;
  try {
    if (file.size > MAX_MODULE_BYTES) throw new Error("it is too large");
    return memorySource(decompress(COMPRESSIONS[packing], readBytes(file, 0, file.size), MAX_MODULE_BYTES));
  } catch (cause) {
    const isLimit = cause instanceof ItraceError && cause.code === "LIMIT";
    const reason = isLimit ? cause.message : `it is not sound ${packing} data of a module's size`;
    throw new ItraceError("READ_FAILED", reason, { cause });
  }
}

/**
 * A module's `.text`, which is loaded first. The file's code is not what ran wherever the kernel links a branch or
 * patches an instruction, so reads stop there, and call `onStop`.
 */
export function loadedModule(file: Image, elf: ElfFile, onStop: () => void): Image {
  const text = elf.sectionNamed(".text");
  if (!text) return imageOf(file.foundAt, undefined);
  let stops: number[] | undefined;
  const loaded = imageOf(file.foundAt, namesFrom(file, text.offset), (into, offset) => {
    stops ??= [...linkedBranches(elf, text), ...patchSites(elf, text)].sort((a, b) => a - b);
    const end = Math.min(stops[countUpTo(stops, offset - 1)] ?? text.size, text.size);
    if (end <= offset || !elf.is64) onStop();
    return end > offset && elf.is64 ? file.read(into.subarray(0, end - offset), text.offset + offset) : 0;
  });
  return { ...loaded, binary: file.binary?.from(text.offset) };
}

/** Other relocations change neither an instruction's length nor where it goes. */
function linkedBranches(elf: ElfFile, text: Section): number[] {
  const code = elf.contentsOf(text);
  return relocationsIn(elf, ".rela.text").flatMap(({ offset }) => {
    if (code[offset - 1] === 0xe8 || code[offset - 1] === 0xe9) return [offset - 1];
    return code[offset - 2] === 0x0f && code[offset - 1] >> 4 === 8 ? [offset - 2] : [];
  });
}

function patchSites(elf: ElfFile, text: Section): number[] {
  const symbols = elf.contentsOf(elf.sectionOfType(SectionType.Symbols));
  const textIndex = elf.sections.indexOf(text);
  return [...PATCH_TABLES].flatMap(([table, stride]) =>
    relocationsIn(elf, table).flatMap(({ offset, symbol, addend }) => {
      const at = symbol * ENTRY_SIZE;
      const isInText = at + ENTRY_SIZE <= symbols.length && symbols.readUInt16LE(at + 6) === textIndex;
      return isInText && offset % stride === 0 ? [symbols.readUInt32LE(at + 8) + addend] : [];
    }),
  );
}

function relocationsIn(elf: ElfFile, section: string): { offset: number; symbol: number; addend: number }[] {
  const bytes = elf.contentsOf(elf.sectionNamed(section));
  return Array.from({ length: Math.floor(bytes.length / ENTRY_SIZE) }, (_, index) => {
    const at = index * ENTRY_SIZE;
    return { offset: bytes.readUInt32LE(at), symbol: bytes.readUInt32LE(at + 12), addend: bytes.readInt32LE(at + 16) };
  });
}
