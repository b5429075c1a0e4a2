import { CpuMode } from "../perf-data/record.js";
import type { Mmap } from "../perf-data/sideband.js";
import { emptyImage, type Image, type ImageProblem } from "./images/image.js";
import type { ImageStore } from "./images/image-store.js";
import { type MappedFile, Mapping } from "./mapping.js";

const KERNEL = "[kernel.kallsyms]";
const ANONYMOUS = /^(\/\/anon|\/dev\/zero|\/anon_hugepage|\/SYSV|\[stack|\[heap\])/;
const ADDRESS_LIMIT = 1n << 64n;

/** Works out what each MMAP record maps. */
export class MappedFiles {
  /** Why files that were needed could not be used. */
  readonly problems: ImageProblem[] = [];
  private readonly files = new Map<string, MappedFile>();
  private readonly mappings = new Map<MappedFile, Map<string, Mapping>>();

  constructor(
    private readonly images: ImageStore,
    private readonly buildIds: ReadonlyMap<string, string>,
  ) {}

  /** Undefined for an empty range. */
  mappingOf(mmap: Mmap): Mapping | undefined {
    const sum = mmap.start + mmap.length;
    const end = sum < ADDRESS_LIMIT ? sum : ADDRESS_LIMIT;
    if (end === mmap.start) return undefined;
    if (mmap.cpuMode === CpuMode.Kernel) return this.intern(this.kernelFile(mmap), mmap.start, end, 0);
    if (mmap.executable && ANONYMOUS.test(mmap.path)) {
      // Compilers that generate code describe it in this file.
      const file = this.file(`/tmp/perf-${mmap.pid}.map`, undefined, false, emptyImage);
      return this.intern(file, mmap.start, end, Number(mmap.start));
    }
    const isVdso = mmap.path === "[vdso]";
    const path = isVdso && end <= 1n << 32n ? "[vdso32]" : mmap.path;
    const buildId = mmap.buildId ?? this.buildIds.get(path);
    const file = this.file(path, buildId, false, () => this.images.open({ path, buildId }));
    return this.intern(file, mmap.start, end, isVdso ? 0 : Number(mmap.pageOffset));
  }

  slice(mapping: Mapping, start: bigint, end: bigint): Mapping {
    return this.intern(mapping.file, start, end, mapping.imageOffset + Number(start - mapping.start));
  }

  private kernelFile(mmap: Mmap): MappedFile {
    const path = mmap.path.startsWith(KERNEL) ? KERNEL : mmap.path;
    const buildId = mmap.buildId ?? this.buildIds.get(path);
    return this.file(path, buildId, true, () => emptyImage({ kind: "missing", path, buildId }));
  }

  private file(name: string, buildId: string | undefined, isKernel: boolean, open: () => Image): MappedFile {
    const key = `${buildId}:${name}`;
    let file = this.files.get(key);
    if (!file) {
      let image: Image | undefined;
      const { problems } = this;
      file = {
        name,
        isKernel,
        get image() {
          if (!image) {
            image = open();
            if (image.problem) problems.push(image.problem);
          }
          return image;
        },
      };
      this.files.set(key, file);
    }
    return file;
  }

  private intern(file: MappedFile, start: bigint, end: bigint, imageOffset: number): Mapping {
    const known = this.mappings.get(file) ?? new Map<string, Mapping>();
    const key = `${start}:${end}:${imageOffset}`;
    const mapping = known.get(key) ?? new Mapping(file, start, end, imageOffset);
    this.mappings.set(file, known.set(key, mapping));
    return mapping;
  }
}
