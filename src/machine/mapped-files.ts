import { cached } from "../../decoder/memory/cached.js";
import type { Ksymbol, Mmap } from "../perf-data/sideband.js";
import type { Image } from "./images/image.js";
import { isAnonymous, isFile } from "./images/image-name.js";
import type { ImageStore } from "./images/image-store.js";
import type { ImageProblem } from "./images/problem.js";
import { KERNEL_NAME, type RecordedKernel } from "./kernel/kernel-files.js";
import { KernelImages } from "./kernel/kernel-images.js";
import { moduleNameOf } from "./kernel/module-file.js";
import { LazyFile, type MappedFile, Mapping } from "./mapping.js";
import { countStartingBy, type Range } from "./range-tree.js";

const ADDRESS_LIMIT = 1n << 64n;
const LIMIT_32 = 1n << 32n;
const KERNEL_HALF = 1n << 63n;
const KERNEL_TEXT = 0xffffffff80000000n;
/** Old versions of perf map this piece of the kernel's entry code once for each processor. */
const ENTRY_TRAMPOLINE = "__entry_SYSCALL_64_trampoline";

type FileName = Omit<MappedFile, "image">;

/** Works out what each MMAP and KSYMBOL record maps. */
export class MappedFiles {
  /** Why files that were needed could not be used. */
  readonly problems: ImageProblem[] = [];
  /** One for each function of a jitdump. They are not among `all`. */
  readonly generated: MappedFile[] = [];
  readonly kernel: KernelImages;
  private readonly files = new Map<string, MappedFile>();
  private readonly mappings = new Map<MappedFile, Map<string, Mapping>>();
  private readonly reported = new Set<string>();

  constructor(
    readonly images: ImageStore,
    private readonly buildIds: ReadonlyMap<string, string>,
    private readonly recordedKernel: RecordedKernel,
  ) {
    images.onProblem = (problem) => this.report(problem);
    this.kernel = new KernelImages(images, recordedKernel, images.onProblem);
  }

  /** Every file that is mapped at some time. */
  get all(): MappedFile[] {
    return [...this.files.values()];
  }

  /** This and the two below give undefined for an empty range. */
  mappingOf(mmap: Mmap): Mapping | undefined {
    const range = rangeOf(mmap.start, mmap.length);
    if (!range) return undefined;
    if (mmap.executable && isAnonymous(mmap.path)) {
      // Compilers that generate code describe it in this file.
      const name = `/tmp/perf-${mmap.pid}.map`;
      const file = this.file({ name, isKernel: false, isAnonymous: true }, () => this.images.openPerfMap(name));
      return this.intern(file, range, Number(mmap.start));
    }
    const isVdso = mmap.path === "[vdso]";
    const path = isVdso && range.end <= LIMIT_32 ? "[vdso32]" : mmap.path;
    const buildId = mmap.buildId ?? this.buildIds.get(path);
    const name = { name: path, buildId, isKernel: false, isAnonymous: !isFile(path) };
    const file = this.file(name, () => this.images.open({ path, buildId }));
    return this.intern(file, range, isVdso ? 0 : Number(mmap.pageOffset));
  }

  kernelMappingOf({ path, start, length, pageOffset, buildId }: Mmap): Mapping | undefined {
    const range = rangeOf(start, length);
    if (!range) return undefined;
    if (path === ENTRY_TRAMPOLINE) return this.kernelProper(range, this.kernel.addressOf.bind(this.kernel, path));
    if (!path.startsWith(KERNEL_NAME)) return this.module(path, buildId ?? this.buildIds.get(path), range);
    if (start >= KERNEL_HALF || range.end <= KERNEL_TEXT) return this.kernelProper(range);
    // Old versions of perf let a 32-bit kernel reach to the end of 64 bits.
    if (start > 0n && start < LIMIT_32 && pageOffset >= start && pageOffset < LIMIT_32)
      return this.kernelProper({ start, end: LIMIT_32 });
    // Old versions of perf let the kernel start near 0, from where offsets would not be exact.
    return this.kernelProper({ ...range, start: pageOffset >= KERNEL_HALF ? pageOffset : KERNEL_TEXT });
  }

  generatedKernelCode(symbol: Ksymbol): Mapping | undefined {
    const { name, address, length } = symbol;
    const range = rangeOf(address, BigInt(length));
    if (!range) return undefined;
    const code = this.recordedKernel.bpfCode.get(symbol);
    const open = (): Image => this.kernel.generated(name, range, code);
    // A program that is loaded again has its old name, and may have its old place, but its code can differ.
    const version = code ? `${address}+${code.byteOffset}` : address;
    return this.intern(this.file({ name, isKernel: true }, open, version), range, 0);
  }

  /** What the kernel's own files place at an address for which the recording has no record. */
  unrecordedKernelAt(address: bigint): Mapping | undefined {
    const { kallsyms, vmlinux } = this.images.options;
    // A 32-bit kernel lies among what may be user addresses, which is not worth a search of its own.
    if (address < KERNEL_HALF && kallsyms === undefined && vmlinux === undefined) return undefined;
    const { ranges } = this.kernel;
    const range = ranges[countStartingBy(ranges, address) - 1];
    if (!range || address >= range.end) return undefined;
    return range.module ? this.module(`[${range.module}]`, undefined, range) : this.kernelProper(range);
  }

  slice(mapping: Mapping, start: bigint, end: bigint): Mapping {
    return this.intern(mapping.file, { start, end }, mapping.imageOffset + Number(start - mapping.start));
  }

  report(problem: ImageProblem): void {
    const key = `${problem.kind}:${problem.buildId}:${problem.path}`;
    if (!this.reported.has(key)) this.problems.push(problem);
    this.reported.add(key);
  }

  /** `original` gives the address of the code if the range only mirrors it. */
  private kernelProper(range: Range, original?: () => bigint | undefined): Mapping {
    const name = { name: KERNEL_NAME, buildId: this.recordedKernel.buildId, isKernel: true };
    return this.kernelPart(name, range, () => this.kernel.kernel(original?.() ?? range.start));
  }

  private module(path: string, buildId: string | undefined, range: Range): Mapping {
    const name = { name: path, buildId, module: moduleNameOf(path), isKernel: true };
    return this.kernelPart(name, range, () => this.kernel.module({ path, buildId }, range));
  }

  private kernelPart(name: FileName, range: Range, open: () => Image): Mapping {
    return this.intern(this.file(name, open, range.start), range, 0);
  }

  private file(name: FileName, open: () => Image, place: bigint | string = 0n): MappedFile {
    const openAndReport = (): Image => {
      const image = open();
      if (image.problem) this.report(image.problem);
      return image;
    };
    return cached(this.files, `${place}:${name.buildId}:${name.name}`, () => new LazyFile(name, openAndReport));
  }

  private intern(file: MappedFile, { start, end }: Range, imageOffset: number): Mapping {
    const known = cached(this.mappings, file, () => new Map());
    return cached(known, `${start}:${end}:${imageOffset}`, () => new Mapping(file, start, end, imageOffset));
  }
}

/** Whether the record maps code that a file holds. */
export function holdsCode({ executable, path }: Mmap): boolean {
  return executable && isFile(path);
}

function rangeOf(start: bigint, length: bigint): Range | undefined {
  const end = start + length < ADDRESS_LIMIT ? start + length : ADDRESS_LIMIT;
  return end === start ? undefined : { start, end };
}
