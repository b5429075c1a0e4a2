import { constants, inflateSync } from "node:zlib";
import { cached } from "../../../decoder/memory/cached.js";
import { decompress } from "../../base/compression/decompress.js";
import { ItraceError, reasonOf } from "../../base/errors.js";
import { type ElfFile, type Section, SectionType } from "../elf/elf-file.js";
import { moduleRelocations } from "../elf/module-relocations.js";
import { once } from "./once.js";
import { DebugSection, type Pages, pagesOfFile } from "./section.js";

const enum Packing {
  Zlib = 1,
  Zstd = 2,
}

const enum Relocation {
  Absolute64 = 1,
  Absolute32 = 10,
}

const MAX_UNPACKED_BYTES = 2 ** 31 - 1;
/** No deflate stream expands further. */
const MAX_ZLIB_RATIO = 1032;
const GNU_HEADER_SIZE = 12;

export function hasDwarf(elf: ElfFile): boolean {
  return headersNamed(elf, ".debug_info").length > 0;
}

/** The debug sections of an ELF file. One that is compressed or needs relocation is read whole, at its first use. */
export class ElfSections {
  private readonly pages: Pages;
  private readonly opened = new Map<Section, () => DebugSection>();

  constructor(readonly elf: ElfFile) {
    this.pages = pagesOfFile(elf.source);
  }

  /** An empty section if there is none. */
  named(name: string): DebugSection {
    return this.allNamed(name).at(0) ?? DebugSection.of(name);
  }

  allNamed(name: string): DebugSection[] {
    return headersNamed(this.elf, name).map((header) =>
      cached(this.opened, header, () => once(() => this.open(header)))(),
    );
  }

  private open(header: Section): DebugSection {
    const { elf } = this;
    const { name, offset, size } = header;
    const isPacked = header.isCompressed || name.startsWith(".z");
    const relocations = elf.isRelocatable && elf.is64 ? elf.sectionNamed(`.rela${name}`) : undefined;
    if (!isPacked && !relocations) return new DebugSection(name, this.pages, offset, size);
    try {
      const bytes = isPacked ? unpack(elf, header) : elf.contentsOf(header);
      if (relocations) relocate(bytes, elf, relocations);
      return DebugSection.of(name, bytes);
    } catch (cause) {
      throw new ItraceError("CORRUPT", `${name} cannot be unpacked: ${reasonOf(cause)}`, { cause });
    }
  }
}

/** Before ELF had a flag for compression, `.debug_info` became `.zdebug_info`. */
function headersNamed(elf: ElfFile, name: string): Section[] {
  const names = [name, `.z${name.slice(1)}`];
  return elf.sections.filter((it) => names.includes(it.name) && it.type !== SectionType.NoBits && it.size > 0);
}

function unpack(elf: ElfFile, header: Section): Buffer {
  const bytes = elf.contentsOf(header);
  const packing = header.isCompressed ? bytes.readUInt32LE(0) : Packing.Zlib;
  const size = Number(header.isCompressed ? elf.wordIn(bytes, elf.wordSize) : bytes.readBigUInt64BE(4));
  const packed = bytes.subarray(header.isCompressed ? 3 * elf.wordSize : GNU_HEADER_SIZE);
  if (size > MAX_UNPACKED_BYTES) throw new Error("it has 2 GiB or more");
  if (packing === Packing.Zstd) return decompress("zstd", packed, size);
  if (packing !== Packing.Zlib) throw new Error(`its kind of compression, ${packing}, is unknown`);
  // With one chunk for all, the output is not held twice.
  const chunkSize = Math.min(size, packed.length * MAX_ZLIB_RATIO) + constants.Z_MIN_CHUNK;
  return inflateSync(packed, { maxOutputLength: size, chunkSize });
}

/** Links a kernel module's section as if each section of code were loaded at its offset in the file. */
function relocate(bytes: Buffer, elf: ElfFile, relocations: Section): void {
  for (const { offset, type, target } of moduleRelocations(elf, relocations)) {
    if (type !== Relocation.Absolute64 && type !== Relocation.Absolute32) continue;
    if (!target) throw new Error("a relocation names no symbol");
    const section = elf.sections.at(target.section);
    bytes.writeUInt32LE(((section?.isExecutable ? section.offset : 0) + target.offset) >>> 0, offset);
  }
}
