import { cString } from "../../perf-data/layout.js";
import type { DebugInfo } from "../dwarf/debug-info.js";
import { ElfFile } from "../elf/elf-file.js";
import type { SharedTables } from "../shared-tables.js";
import { crc32 } from "./crc32.js";
import type { FilePool } from "./file-pool.js";
import { PageCache } from "./page-cache.js";
import type { ImageProblem } from "./problem.js";
import { firstUsable, type SearchPaths } from "./search-paths.js";

export interface FoundElf {
  readonly elf: ElfFile;
  /** Its path on this machine. */
  readonly foundAt: string;
}

/** What a binary needs of the store that opened it. */
interface BinaryStore {
  readonly paths: SearchPaths;
  readonly files: FilePool;
  readonly shared: SharedTables;
  namerFor(path: string): (rawName: string) => string;
  onProblem(problem: ImageProblem): void;
}

type ElfTest = (elf: ElfFile) => boolean;

/** The ELF file behind an image, and the way to the files that hold its symbols and debug information. */
export class Binary implements FoundElf {
  /** Set by `debugInfoOf`, once that has looked. So a run without source lines never loads the DWARF reader. */
  debug: { readonly info: DebugInfo | undefined } | undefined;

  constructor(
    readonly elf: ElfFile,
    /** As the recording names it. */
    readonly path: string,
    readonly foundAt: string,
    readonly store: BinaryStore,
    /** The offset in the file of the image's offset 0. */
    readonly origin = 0,
  ) {}

  /** The same file, for an image that starts at one of its offsets, as the kernel's does. */
  from(origin: number): Binary {
    return new Binary(this.elf, this.path, this.foundAt, this.store, origin);
  }

  /** A table about this file, which the first worker to need it builds for all. */
  sharedTable<Table extends object>(what: string, build: () => Table): Table {
    return this.store.shared.table(`${what} of ${this.path} at ${this.foundAt}, ${this.elf.source.size} bytes`, build);
  }

  /** The address within the file, as `nm` and DWARF give it, of an offset in the image. */
  addressOf(offset: number): bigint | undefined {
    const inFile = this.origin + offset;
    // A module has no segments, and those of a vmlinux with only debug information hold no bytes.
    const { elf } = this;
    const text = elf.isRelocatable || elf.holdsOnlyDebugInformation() ? elf.sectionNamed(".text") : undefined;
    if (!text) return elf.addressOf(inFile);
    return text.address + BigInt(inFile - (elf.offsetOf(text.address) ?? text.offset));
  }

  offsetOf(address: bigint): number | undefined {
    const inFile = this.elf.offsetOf(address);
    return inFile === undefined ? undefined : inFile - this.origin;
  }

  /** The file itself if it has what is wanted, else the first separate debug file of the same build that does. */
  fileThat(has: ElfTest): FoundElf | undefined {
    return has(this.elf) ? this : (this.findLinked(has) ?? this.findByBuildId(has));
  }

  /** A file that another names by its path, such as a `.dwo`, or by its build id too, as dwz does. */
  companion(path: string, namedBy: FoundElf, belongs: ElfTest, buildId?: string): FoundElf | undefined {
    const { paths } = this.store;
    const byId = buildId ? paths.debugFiles("", buildId) : [];
    return this.findFirst([...paths.companions(path, namedBy.foundAt), ...byId], belongs);
  }

  private findByBuildId(has: ElfTest): FoundElf | undefined {
    const buildId = this.elf.buildId();
    if (!buildId) return undefined;
    const others = this.store.paths.debugFiles(this.path, buildId).filter((path) => path !== this.foundAt);
    return this.findFirst(others, (debug) => has(debug) && debug.buildId() === buildId);
  }

  /** `.gnu_debuglink` holds a file name and, in its last four bytes, that file's CRC. */
  private findLinked(has: ElfTest): FoundElf | undefined {
    const { elf } = this;
    const link = elf.contentsOf(elf.sectionNamed(".gnu_debuglink"));
    if (link.length < 8) return undefined;
    const buildId = elf.buildId();
    return this.findFirst(this.store.paths.linked(this.path, cString(link, 0), this.foundAt), (debug) => {
      if (!has(debug)) return false;
      // Build ids prove as much as the CRC, without reading a file that may have gigabytes.
      const debugId = debug.buildId();
      return buildId && debugId ? buildId === debugId : crc32(debug.source) === link.readUInt32LE(link.length - 4);
    });
  }

  private findFirst(candidates: readonly string[], belongs: ElfTest): FoundElf | undefined {
    return firstUsable(candidates, (foundAt) => {
      const file = this.store.files.open(foundAt);
      const elf = file && ElfFile.open(new PageCache(file));
      return elf && belongs(elf) ? { elf, foundAt } : undefined;
    });
  }
}
