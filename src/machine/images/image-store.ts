import { type ByteSource, memorySource } from "../../byte-source.js";
import { ItraceError } from "../../errors.js";
import { ElfFile } from "../elf/elf-file.js";
import { demangle } from "../symbols/demangle.js";
import { readSymbolLists } from "./debug-files.js";
import { ElfImage } from "./elf-image.js";
import { FilePool } from "./file-pool.js";
import { emptyImage, type Image, type ImageName, type ImageProblem } from "./image.js";
import { PageCache } from "./page-cache.js";
import { readRunningVdso } from "./running-vdso.js";
import { isSameBuildId, isVdso, SearchPaths } from "./search-paths.js";

export interface ImageStoreOptions {
  /** The folder that stands for the root of the recorded machine. */
  readonly symfs?: string;
  /** A build-id cache to search before SYMFS/.debug and ~/.debug. */
  readonly buildIdDir?: string;
  /** True by default. */
  readonly demangle?: boolean;
  /** The recording was made under the running kernel, so its 64-bit vdso is ours even if no build id proves it. */
  readonly isRunningKernel?: boolean;
}

const ANONYMOUS = /^(\/\/anon|\/dev\/zero|\/anon_hugepage|\/memfd:|\/SYSV|[^/]|$)/;

/** Finds the files that a recording names, and never takes one of another build for them. */
export class ImageStore {
  private readonly images = new Map<string, Image>();
  private readonly files = new FilePool();
  private readonly paths: SearchPaths;

  constructor(private readonly options: ImageStoreOptions = {}) {
    this.paths = new SearchPaths(options.symfs, options.buildIdDir);
  }

  /** The same name gives the same object. A file that cannot be used gives an image with a `problem`. */
  open({ path, buildId: recordedId = "" }: ImageName): Image {
    const buildId = /^0*$/.test(recordedId) ? undefined : recordedId.toLowerCase();
    const key = `${buildId ?? ""}:${path}`;
    let image = this.images.get(key);
    if (!image) {
      image = this.find(buildId ? { path, buildId } : { path });
      this.images.set(key, image);
    }
    return image;
  }

  close(): void {
    this.files.close();
    this.images.clear();
  }

  private find(name: ImageName): Image {
    if (!name.buildId && !isVdso(name.path) && ANONYMOUS.test(name.path)) return emptyImage();
    let problem: ImageProblem = { kind: "missing", ...name };
    for (const path of this.paths.cached(name)) {
      const image = this.tryFile(name, path);
      if (image && !image.problem) return image;
      // An entry that is a folder is merely of the other layout.
      if (image?.problem?.kind === "mismatch") problem = image.problem;
    }
    for (const path of this.paths.recorded(name)) {
      const image = this.tryFile(name, path);
      if (image) return image;
    }
    return this.tryRunningVdso(name) ?? emptyImage(problem);
  }

  private tryFile(name: ImageName, foundPath: string): Image | undefined {
    try {
      const file = this.files.open(foundPath);
      return file && this.imageOf(name, new PageCache(file), foundPath);
    } catch (error) {
      if (!(error instanceof ItraceError) || error.code !== "READ_FAILED") throw error;
      return emptyImage({ kind: "unreadable", ...name, foundPath, reason: error.message });
    }
  }

  private tryRunningVdso(name: ImageName): Image | undefined {
    if (name.path !== "[vdso]" || !(name.buildId || this.options.isRunningKernel)) return undefined;
    const bytes = readRunningVdso();
    const image = bytes && this.imageOf(name, memorySource(bytes), "the running kernel");
    return image?.problem ? undefined : image;
  }

  private imageOf(name: ImageName, source: ByteSource, foundPath: string): Image {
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
    const show = this.options.demangle === false ? (rawName: string) => rawName : demangle;
    return new ElfImage(elf, foundPath, () => readSymbolLists(elf, name.path, this.paths, this.files), show);
  }
}
