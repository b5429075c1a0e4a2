import { cached } from "../../../decoder/memory/cached.js";
import { type ByteSource, memorySource } from "../../base/byte-source.js";
import { ItraceError } from "../../base/errors.js";
import { readWholeFile } from "../../base/files/text-file.js";
import { lacksAddressSpace } from "../../base/wasm.js";
import { ElfFile } from "../elf/elf-file.js";
import { unpackModule } from "../kernel/module-file.js";
import { SharedTables } from "../shared-tables.js";
import { demangle } from "../symbols/demangle/demangle.js";
import { parsePerfMap } from "../symbols/perf-map.js";
import { SymbolTable } from "../symbols/symbol-table.js";
import { Binary } from "./binary.js";
import { ElfImage } from "./elf-image.js";
import { assertUnchangedSince, FilePool } from "./file-pool.js";
import { emptyImage, type Image } from "./image.js";
import { type ImageName, isFile, isSameBuildId, isVdso, statedBuildId } from "./image-name.js";
import { imageOf, namesOfTable } from "./names.js";
import { PageCache } from "./page-cache.js";
import type { ImageProblem } from "./problem.js";
import { readRunningVdso } from "./running-vdso.js";
import { firstUsable, SearchPaths } from "./search-paths.js";

export interface ImageStoreOptions {
  /** The folder that stands for the root of the recorded machine. */
  readonly symfs?: string;
  /** A build-id cache to search before SYMFS/.debug and ~/.debug. */
  readonly buildIdDir?: string;
  /** The contents of files, by their recorded paths. They are used in place of any file. */
  readonly binaries?: ReadonlyMap<string, Uint8Array>;
  /** True by default. */
  readonly demangle?: boolean;
  /** The recording was made under the running kernel, so its 64-bit vdso is ours even if no build id proves it. */
  readonly isRunningKernel?: boolean;
  readonly kallsyms?: string;
  readonly vmlinux?: string;
  /** The recording, if it is a directory, which may hold a copy of the kernel. */
  readonly directory?: string;
  /** When the recording was opened, in milliseconds since 1970. */
  readonly openedAt?: number;
  /** Where the workers of a job keep the tables that they share. */
  readonly sharedMemory?: SharedArrayBuffer;
}

/** Finds the files that a recording names, and never takes one of another build for them. */
export class ImageStore {
  private readonly images = new Map<string, Image>();
  readonly files = new FilePool();
  readonly paths: SearchPaths;
  readonly shared: SharedTables;
  /** Hears of what goes wrong with an image after it has been opened. */
  onProblem: (problem: ImageProblem) => void = () => {};

  constructor(readonly options: ImageStoreOptions = {}) {
    this.paths = new SearchPaths(options.symfs, options.buildIdDir);
    this.shared = new SharedTables(options.sharedMemory);
  }

  /** The same name gives the same object. A file that cannot be used gives an image with a `problem`. */
  open({ path, buildId: recordedId }: ImageName): Image {
    const buildId = statedBuildId(recordedId);
    return cached(this.images, `${buildId ?? ""}:${path}`, () => this.find(buildId ? { path, buildId } : { path }));
  }

  /**
   * The names in a runtime's `/tmp/perf-PID.map`, by address. Most programs write none, so its absence is no problem.
   */
  openPerfMap(path: string): Image {
    const places = [this.paths.rooted(path), ...(this.options.isRunningKernel ? [path] : [])];
    const found = firstUsable(places, (foundPath) => {
      const text = readWholeFile(foundPath);
      const columns = this.shared.table(`perf map ${foundPath}`, () => parsePerfMap(text));
      return imageOf(foundPath, namesOfTable(new SymbolTable(columns)));
    });
    return found ?? emptyImage();
  }

  /** As `files.open`, for a file that gets many small reads. */
  openCached(path: string): ByteSource | undefined {
    const file = this.files.open(path);
    return file && new PageCache(file, { shared: this.shared, key: path });
  }

  /** Gives the names of a file's symbols as they are shown. */
  namerFor(path: string): (rawName: string) => string {
    return (rawName) => {
      if (this.options.demangle === false) return rawName;
      try {
        return demangle(rawName);
      } catch (error) {
        const lacksPackage = error instanceof ItraceError && error.code === "UNSUPPORTED";
        if (!lacksPackage && !lacksAddressSpace(error)) throw error;
        this.onProblem({ kind: "mangled", path, reason: lacksPackage ? error.message : undefined });
        return rawName;
      }
    };
  }

  close(): void {
    this.files.close();
    this.images.clear();
  }

  private find(name: ImageName): Image {
    const given = this.options.binaries?.get(name.path);
    if (given) return this.imageIn(name, memorySource(given), name.path);
    const hasPlace = isVdso(name.path) || (name.path.startsWith("/") && isFile(name.path));
    if (!name.buildId && !hasPlace) return emptyImage();
    let problem: ImageProblem = { kind: "missing", ...name };
    for (const path of this.paths.cached(name)) {
      const image = this.tryFile(name, path);
      if (image && !image.problem) return image;
      // An entry that is a folder is merely of the other layout.
      if (image?.problem?.kind === "mismatch") problem = image.problem;
    }
    for (const path of this.paths.recorded(name)) {
      const image = this.tryFile(name, path);
      if (!image) continue;
      // Each worker opens a file when it first needs it, and all must find the same one.
      if (!name.buildId || image.problem?.kind === "mismatch") assertUnchangedSince(path, this.options.openedAt);
      return image;
    }
    return this.tryRunningVdso(name) ?? emptyImage(problem);
  }

  private tryFile(name: ImageName, foundPath: string): Image | undefined {
    try {
      const file = this.openCached(foundPath);
      return file && this.imageIn(name, unpackModule(name.path, file), foundPath);
    } catch (error) {
      if (!(error instanceof ItraceError) || error.code !== "READ_FAILED") throw error;
      return emptyImage({ kind: "unreadable", ...name, foundPath, reason: error.message });
    }
  }

  private tryRunningVdso(name: ImageName): Image | undefined {
    if (name.path !== "[vdso]" || !(name.buildId || this.options.isRunningKernel)) return undefined;
    const bytes = readRunningVdso();
    const image = bytes && this.imageIn(name, memorySource(bytes), "the running kernel");
    return image?.problem ? undefined : image;
  }

  private imageIn(name: ImageName, source: ByteSource, foundPath: string): Image {
    if (source.size === 0) return emptyImage({ kind: "unreadable", ...name, foundPath, reason: "it is empty" });
    const elf = ElfFile.open(source);
    if (name.buildId) {
      const foundBuildId = elf?.buildId();
      if (!isSameBuildId(name.buildId, foundBuildId)) {
        return emptyImage({ kind: "mismatch", ...name, foundPath, foundBuildId });
      }
    }
    // Any file can be mapped as code, such as a runtime's code cache.
    if (!elf) return { ...emptyImage(), foundAt: foundPath, read: (into, offset) => source.read(into, offset) };
    if (elf.holdsOnlyDebugInformation()) {
      return emptyImage({ kind: "unreadable", ...name, foundPath, reason: "it holds debug information but no code" });
    }
    return new ElfImage(new Binary(elf, name.path, foundPath, this));
  }
}
