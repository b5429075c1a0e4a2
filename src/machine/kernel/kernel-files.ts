import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { memorySource, readBytes } from "../../base/byte-source.js";
import { unlessDamaged } from "../../base/errors.js";
import { readWholeFile } from "../../base/files/text-file.js";
import { type KernelCopy, kernelCopyFolder } from "../../perf-data/kernel-copy.js";
import type { Ksymbol } from "../../perf-data/sideband.js";
import { ElfFile } from "../elf/elf-file.js";
import { Binary } from "../images/binary.js";
import { ElfImage } from "../images/elf-image.js";
import { isSameBuildId } from "../images/image-name.js";
import type { ImageStore } from "../images/image-store.js";
import type { ImageProblem } from "../images/problem.js";
import { firstUsable } from "../images/search-paths.js";
import { type Kallsyms, parseKallsyms } from "../symbols/kallsyms.js";
import { listsRunningKernel, runningKernelBuildId } from "./running-kernel.js";

export const KERNEL_NAME = "[kernel.kallsyms]";
/** Where a file was found that the recording carries. */
export const IN_RECORDING = "the recording";

/** What a recording says about its kernel. */
export interface RecordedKernel {
  readonly buildId: string | undefined;
  readonly release: string | undefined;
  /** Where one symbol was, which tells how far KASLR moved the kernel. */
  readonly anchor: { readonly name: string; readonly address: bigint } | undefined;
  /** The files of `kcore_dir`, as an injected recording carries them. */
  readonly copy: KernelCopy | undefined;
  /** The code of the BPF function that a KSYMBOL record names, where the header has it. */
  readonly bpfCode: ReadonlyMap<Ksymbol, Uint8Array>;
}

/** A file about the kernel. `slide` turns its addresses into the recorded ones. */
interface Found {
  readonly path: string;
  readonly slide: bigint;
}

type FoundKallsyms = Found & Kallsyms;

export interface Vmlinux extends Found {
  readonly elf: ElfFile;
  readonly image: ElfImage;
}

/** A copy of the memory of the recorded boot, with the symbols that it had when it was made. */
export interface Kcore {
  readonly path: string;
  readonly elf: ElfFile;
  readonly kallsyms: FoundKallsyms;
}

/** Finds the files that describe the recorded kernel, and never takes those of another for them. */
export class KernelFiles {
  /** Why a vmlinux that was there is not used. */
  problem: ImageProblem | undefined;
  readonly vmlinux: Vmlinux | undefined;
  readonly kcore: Kcore | undefined;
  readonly kallsyms: FoundKallsyms | undefined;

  constructor(
    private readonly store: ImageStore,
    private readonly recorded: RecordedKernel,
  ) {
    const { kallsyms: givenPath, vmlinux: givenVmlinux } = store.options;
    const given = givenPath === undefined ? undefined : this.readKallsyms(givenPath);
    const carried = this.readCarried();
    const isHost = this.isHostBuild();
    this.kcore = (given && this.kcoreBeside(given)) ?? this.carriedKcore(carried) ?? this.findKcore(isHost);
    this.vmlinux = givenVmlinux === undefined ? this.findVmlinux() : this.openVmlinux(givenVmlinux);
    this.kallsyms = given ?? this.kcore?.kallsyms ?? carried ?? this.findKallsyms(isHost);
  }

  /** Undefined where it cannot be told by build ids. */
  private isHostBuild(): boolean | undefined {
    const { buildId } = this.recorded;
    const running = buildId && runningKernelBuildId();
    return running ? isSameBuildId(buildId, running) : undefined;
  }

  private readKallsyms(path: string, text = readWholeFile(path)): FoundKallsyms {
    const kallsyms = parseKallsyms(text, path, this.store.shared);
    return { ...kallsyms, path, slide: this.slideOf(kallsyms.addressOf) };
  }

  private readCarried(): FoundKallsyms | undefined {
    const { copy } = this.recorded;
    return copy && unlessDamaged(() => this.readKallsyms(IN_RECORDING, copy.kallsyms));
  }

  private carriedKcore(kallsyms: FoundKallsyms | undefined): Kcore | undefined {
    const bytes = this.recorded.copy?.kcore;
    const elf = bytes && ElfFile.open(memorySource(bytes));
    return elf && kallsyms?.slide === 0n ? { path: IN_RECORDING, elf, kallsyms } : undefined;
  }

  private slideOf(addressOf: (name: string) => bigint | undefined): bigint {
    const { anchor } = this.recorded;
    return anchor ? anchor.address - (addressOf(anchor.name) ?? anchor.address) : 0n;
  }

  private findKallsyms(isHost: boolean | undefined): FoundKallsyms | undefined {
    const { options, paths } = this.store;
    const own = options.directory === undefined ? [] : [join(kernelCopyFolder(options.directory), "kallsyms")];
    const cached = paths.cacheEntries(this.recorded.buildId).flatMap((entry) => [join(entry, "kallsyms"), entry]);
    const rooted = options.symfs ? [paths.rooted("/proc/kallsyms")] : [];
    // Without an anchor there is no telling where another boot of the same build lay.
    const host = isHost && this.recorded.anchor ? ["/proc/kallsyms"] : [];
    // `perf inject` caches this machine's list under the build id of any recording, and a symfs may be `/`.
    const isForeign = !(isHost ?? options.isRunningKernel);
    return firstUsable([...own, ...cached, ...rooted, ...host], (path) => {
      const text = readWholeFile(path);
      return isForeign && !own.includes(path) && listsRunningKernel(text) ? undefined : this.readKallsyms(path, text);
    });
  }

  private findKcore(isHost: boolean | undefined): Kcore | undefined {
    const { options, paths } = this.store;
    const own = options.directory === undefined ? [] : [kernelCopyFolder(options.directory)];
    // Only the anchor tells the recorded boot from others.
    const others = [...paths.kcoreFolders(this.recorded.buildId).flatMap(newestFirst), ...(isHost ? ["/proc"] : [])];
    return firstUsable([...own, ...(this.recorded.anchor ? others : [])], (folder) => {
      const elf = this.openElf(join(folder, "kcore"));
      return elf && this.kcoreBeside(this.readKallsyms(join(folder, "kallsyms")));
    });
  }

  private kcoreBeside(kallsyms: FoundKallsyms): Kcore | undefined {
    if (basename(kallsyms.path) !== "kallsyms" || kallsyms.slide !== 0n) return undefined;
    const path = join(dirname(kallsyms.path), "kcore");
    const elf = unlessDamaged(() => this.openElf(path));
    return elf && { path, elf, kallsyms };
  }

  private findVmlinux(): Vmlinux | undefined {
    const { buildId, release } = this.recorded;
    const { options, paths } = this.store;
    // With neither, whatever is in /boot is merely this machine's kernel.
    if (!buildId && !options.symfs) return undefined;
    return firstUsable(paths.vmlinuxFiles(buildId, release), (path) => this.openVmlinux(path));
  }

  private openVmlinux(path: string): Vmlinux | undefined {
    const { buildId } = this.recorded;
    const name = { path: KERNEL_NAME, buildId, foundPath: path, isKernel: true };
    const file = this.store.openCached(path);
    if (!file) return undefined;
    const elf = ElfFile.open(file);
    if (!elf) {
      const isPacked = readBytes(file, 0x202, 4).toString("latin1") === "HdrS";
      this.problem = { kind: "unreadable", ...name, reason: isPacked ? "it is a packed vmlinuz" : "it is not ELF" };
      return undefined;
    }
    if (buildId && !isSameBuildId(buildId, elf.buildId())) {
      this.problem = { kind: "mismatch", ...name, foundBuildId: elf.buildId() };
      return undefined;
    }
    const image = new ElfImage(new Binary(elf, KERNEL_NAME, path, this.store));
    const slide = this.slideOf((symbol) => {
      const offset = image.symbolsNamed(symbol).at(0)?.start;
      return offset === undefined ? elf.sectionNamed(".text")?.address : elf.addressOf(offset);
    });
    return { path, slide, elf, image };
  }

  private openElf(path: string): ElfFile | undefined {
    const file = this.store.openCached(path);
    return file && ElfFile.open(file);
  }
}

/** The cache names each copy by its date. */
function newestFirst(folder: string): string[] {
  try {
    const dates = readdirSync(folder).sort().reverse();
    return dates.map((date) => join(folder, date));
  } catch {
    return [];
  }
}
