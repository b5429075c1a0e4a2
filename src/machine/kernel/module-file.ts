import { countUpTo } from "../../../decoder/memory/columns.js";
import { type ByteSource, memorySource, readBytes } from "../../base/byte-source.js";
import { type Compression, decompress } from "../../base/compression/decompress.js";
import { ItraceError } from "../../base/errors.js";
import type { ElfFile, Section } from "../elf/elf-file.js";
import { type ModuleRelocation, moduleRelocations } from "../elf/module-relocations.js";
import type { Image } from "../images/image.js";
import { imageOf, namesFrom } from "../images/names.js";

const MAX_MODULE_BYTES = 1 << 29;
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
  const textIndex = elf.sections.indexOf(text);
  return [...PATCH_TABLES].flatMap(([table, stride]) =>
    relocationsIn(elf, table).flatMap(({ offset, target }) =>
      target?.section === textIndex && offset % stride === 0 ? [target.offset] : [],
    ),
  );
}

function relocationsIn(elf: ElfFile, section: string): ModuleRelocation[] {
  return [...moduleRelocations(elf, elf.sectionNamed(section))];
}
