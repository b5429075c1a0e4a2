import { type BpfFunction, bpfProgramsOf } from "../../perf-data/bpf-programs.js";
import { osReleaseOf } from "../../perf-data/features.js";
import { kernelCopyIn } from "../../perf-data/kernel-copy.js";
import { CpuMode } from "../../perf-data/record.js";
import type { Ksymbol, Mmap } from "../../perf-data/sideband.js";
import { statedBuildId } from "../images/image-name.js";
import type { MachineInputs } from "../inputs.js";
import type { SidebandChange } from "../sideband.js";
import { KERNEL_NAME, type RecordedKernel } from "./kernel-files.js";

export function isKernelMmap(mmap: Mmap): boolean {
  return mmap.cpuMode === CpuMode.Kernel;
}

/** The kernel's MMAP record has a symbol's name at the end of its path, and that symbol's address as its offset. */
export function recordedKernelOf({ sideband, buildIds, features }: MachineInputs): RecordedKernel {
  const change = sideband.changes.find(
    (it) => it.kind === "mmap" && isKernelMmap(it.mmap) && it.mmap.path.startsWith(KERNEL_NAME),
  );
  const mmap = change?.kind === "mmap" ? change.mmap : undefined;
  const name = mmap?.path.slice(KERNEL_NAME.length);
  // Where perf itself used a vmlinux, it lists the build id under that path.
  const listed = buildIds.get(KERNEL_NAME) ?? [...buildIds].find(([path]) => /\/vmlinux[^/]*$/.test(path))?.[1];
  return {
    buildId: statedBuildId(mmap?.buildId ?? listed),
    release: osReleaseOf(features),
    anchor: name && mmap?.pageOffset ? { name, address: mmap.pageOffset } : undefined,
    copy: kernelCopyIn(features),
    bpfCode: bpfCodeOf(sideband.changes, bpfProgramsOf(features)),
  };
}

/** Programs reuse addresses, so each gets the symbols that were the latest there when it was loaded. */
function bpfCodeOf(
  changes: readonly SidebandChange[],
  programs: ReadonlyMap<number, BpfFunction[]>,
): Map<Ksymbol, Uint8Array> {
  const latest = new Map<bigint, Ksymbol>();
  const codes = new Map<Ksymbol, Uint8Array>();
  for (const change of changes) {
    if (change.kind === "ksymbol" && !change.ksymbol.unregister) latest.set(change.ksymbol.address, change.ksymbol);
    if (change.kind !== "bpf-load") continue;
    for (const { address, code } of programs.get(change.id) ?? []) {
      const symbol = latest.get(address);
      if (symbol) codes.set(symbol, code);
    }
  }
  return codes;
}
