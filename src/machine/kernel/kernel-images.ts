import { memorySource } from "../../base/byte-source.js";
import { ElfImage } from "../images/elf-image.js";
import { emptyImage, type Image } from "../images/image.js";
import type { ImageName } from "../images/image-name.js";
import type { ImageStore } from "../images/image-store.js";
import { imageOf, type Names, namesFrom, namesOfFunction, namesOfTable } from "../images/names.js";
import type { ImageProblem } from "../images/problem.js";
import type { Range } from "../range-tree.js";
import type { KallsymsRange, KernelSymbols } from "../symbols/kallsyms.js";
import { IN_RECORDING, KERNEL_NAME, KernelFiles, type RecordedKernel, type Vmlinux } from "./kernel-files.js";
import { loadedModule, moduleNameOf } from "./module-file.js";

/** Puts together the code and the names of each part of the kernel. Offsets count from the start of the part. */
export class KernelImages {
  #files: KernelFiles | undefined;
  #ranges: readonly KallsymsRange[] | undefined;

  constructor(
    private readonly store: ImageStore,
    private readonly recorded: RecordedKernel,
    private readonly report: (problem: ImageProblem) => void,
  ) {}

  /** Where the kernel's own files say that it and its modules were, ascending. */
  get ranges(): readonly KallsymsRange[] {
    const { kallsyms, vmlinux } = this.files;
    this.#ranges ??= kallsyms
      ? kallsyms.ranges.filter(({ module }) => !module || kallsyms.slide === 0n).map((it) => moved(it, kallsyms.slide))
      : segmentsOf(vmlinux);
    return this.#ranges;
  }

  /** The address of a function of the kernel proper. */
  addressOf(name: string): bigint | undefined {
    const { kallsyms, vmlinux } = this.files;
    const listed = kallsyms?.addressOf(name);
    if (kallsyms && listed !== undefined) return listed + kallsyms.slide;
    const offset = vmlinux?.image.symbolsNamed(name).at(0)?.start;
    const linked = offset === undefined ? undefined : vmlinux?.elf.addressOf(offset);
    return vmlinux && linked !== undefined ? linked + vmlinux.slide : undefined;
  }

  kernel(start: bigint): Image {
    const { kallsyms, kcore, vmlinux, problem } = this.files;
    const name = { path: KERNEL_NAME, buildId: this.recorded.buildId };
    if (!kallsyms && !vmlinux) return emptyImage(problem ?? { kind: "missing", ...name, isKernel: true });
    // A vmlinux that was asked for must not be passed over in silence.
    if (problem && this.store.options.vmlinux !== undefined) this.report(problem);
    const foundAt = kcore?.path ?? vmlinux?.path ?? kallsyms?.path;
    const code = kcore ? this.kcoreFrom(start) : vmlinux && codeOfVmlinux(vmlinux, start);
    const noCode = () => this.noCode(name, foundAt);
    const origin = vmlinux && originIn(vmlinux, start);
    const binary = origin === undefined ? undefined : vmlinux?.image.binary.from(origin);
    return { ...imageOf(foundAt, this.kernelNames(start), code ?? noCode), binary };
  }

  module(name: ImageName, range: Range): Image {
    const { kallsyms, kcore } = this.files;
    const module = moduleNameOf(name.path);
    const isThere = (ranges: readonly KallsymsRange[] = []): boolean =>
      ranges.some((it) => it.module === module && it.start < range.end && range.start < it.end);
    const symbols = kallsyms?.slide === 0n && isThere(kallsyms.ranges) ? kallsyms.symbolsOf(module) : undefined;
    const names = symbols && namesAt(symbols, range.start);
    if (isThere(kcore?.kallsyms.ranges)) return imageOf(kcore?.path, names, this.kcoreFrom(range.start));
    const file = this.store.open(name);
    if (file instanceof ElfImage)
      return { ...loadedModule(file, file.elf, () => this.noCode(name, file.foundAt)), ...names };
    if (names) return imageOf(kallsyms?.path, names, () => this.noCode(name, kallsyms?.path));
    return emptyImage({ kind: "missing", ...name, ...file.problem, isKernel: true });
  }

  /** Code that the kernel generates. The recording may have it; a kcore only if it was there when the copy was made. */
  generated(name: string, { start, end }: Range, code: Uint8Array | undefined): Image {
    const names = namesOfFunction(name, Number(end - start));
    if (code) return imageOf(IN_RECORDING, names, memorySource(code).read);
    const { kcore } = this.files;
    const owner = kcore?.kallsyms.ranges.find((it) => it.module !== "" && it.start <= start && start < it.end);
    const symbols = owner && kcore?.kallsyms.symbolsOf(owner.module);
    const isCopied = symbols?.table.at(Number(start - symbols.base))?.name === name;
    return isCopied ? imageOf(kcore?.path, names, this.kcoreFrom(start)) : imageOf(undefined, names);
  }

  private get files(): KernelFiles {
    this.#files ??= new KernelFiles(this.store, this.recorded);
    return this.#files;
  }

  private kernelNames(start: bigint): Names | undefined {
    const { kallsyms, kcore, vmlinux } = this.files;
    const { options } = this.store;
    const prefersList = options.kallsyms !== undefined || (kcore && options.vmlinux === undefined);
    if (vmlinux?.elf.sectionNamed(".symtab") && !prefersList) return namesOfVmlinux(vmlinux, start);
    const symbols = kallsyms?.symbolsOf("");
    return kallsyms && symbols && namesAt(symbols, start - kallsyms.slide);
  }

  private kcoreFrom(start: bigint): Image["read"] {
    const { kcore } = this.files;
    return (into, offset) => (kcore ? kcore.elf.readLoaded(into, start + BigInt(offset)) : 0);
  }

  private noCode(name: ImageName, foundPath: string | undefined): number {
    this.report({ kind: "no-code", ...name, foundPath, isKernel: true });
    return 0;
  }
}

function namesAt({ base, table }: KernelSymbols, start: bigint): Names {
  return namesFrom(namesOfTable(table), Number(start - base));
}

function namesOfVmlinux(vmlinux: Vmlinux, start: bigint): Names | undefined {
  const origin = originIn(vmlinux, start);
  return origin === undefined ? undefined : namesFrom(vmlinux.image, origin);
}

/** The offset in the file of a recorded address. */
function originIn({ elf, slide }: Vmlinux, start: bigint): number | undefined {
  const linked = start - slide;
  const text = elf.sectionNamed(".text");
  return elf.offsetOf(linked) ?? (text && text.offset + Number(linked - text.address));
}

function codeOfVmlinux({ elf, slide }: Vmlinux, start: bigint): Image["read"] | undefined {
  if (elf.holdsOnlyDebugInformation()) return undefined;
  return (into, offset) => elf.readLoaded(into, start - slide + BigInt(offset));
}

function segmentsOf(vmlinux: Vmlinux | undefined): KallsymsRange[] {
  if (!vmlinux) return [];
  return vmlinux.elf.loads
    .map(({ address, memorySize }) => ({ module: "", start: address, end: address + BigInt(memorySize) }))
    .map((range) => moved(range, vmlinux.slide))
    .sort((a, b) => Number(a.start - b.start));
}

function moved({ module, start, end }: KallsymsRange, slide: bigint): KallsymsRange {
  return { module, start: start + slide, end: end + slide };
}
