import { inflateSync } from "node:zlib";
import { type ByteSource, memorySource } from "../../base/byte-source.js";
import { decompress } from "../../base/compression/decompress.js";
import { ItraceError } from "../../base/errors.js";
import { type ElfFile, type Section, SectionType } from "./elf-file.js";

const enum Packing {
  Zlib = 1,
  Zstd = 2,
}

const MAX_UNPACKED_BYTES = 2 ** 31 - 1;
/** The older form: a section named `.zdebug_*`, which starts with "ZLIB" and its size. */
const GNU_HEADER_SIZE = 12;

/** A section such as `.debug_info`, under that name or its older, compressed one. */
export function findDebugSection(elf: ElfFile, name: string): Section | undefined {
  const section = elf.sectionNamed(name) ?? elf.sectionNamed(`.z${name.slice(1)}`);
  return section?.type === SectionType.NoBits ? undefined : section;
}

/**
 * The bytes of a section. They stay in the file, unless they are compressed: then each call unpacks them whole, and
 * throws a `CORRUPT` error if it cannot.
 */
export function openSection(elf: ElfFile, section: Section): ByteSource {
  if (section.isCompressed || section.name.startsWith(".zdebug")) return memorySource(unpack(elf, section));
  const size = Math.max(Math.min(section.size, elf.source.size - section.offset), 0);
  return {
    size,
    read: (into, position) =>
      position >= 0 && position < size
        ? elf.source.read(into.subarray(0, size - position), section.offset + position)
        : 0,
  };
}

function unpack(elf: ElfFile, section: Section): Buffer {
  const bytes = elf.contentsOf(section);
  try {
    const packing = section.isCompressed ? bytes.readUInt32LE(0) : Packing.Zlib;
    const stated = section.isCompressed ? elf.wordIn(bytes, elf.wordSize) : bytes.readBigUInt64BE(4);
    const size = Math.min(Number(stated), MAX_UNPACKED_BYTES);
    const packed = bytes.subarray(section.isCompressed ? 3 * elf.wordSize : GNU_HEADER_SIZE);
    if (packing === Packing.Zlib) return inflateSync(packed, { maxOutputLength: Math.max(size, 1) });
    if (packing === Packing.Zstd) return decompress("zstd", packed, size);
    throw new Error(`compression of type ${packing}`);
  } catch (cause) {
    throw new ItraceError("CORRUPT", `its compressed section ${section.name} cannot be unpacked`, { cause });
  }
}
