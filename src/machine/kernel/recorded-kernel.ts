import { osReleaseOf } from "../../perf-data/features.js";
import { CpuMode } from "../../perf-data/record.js";
import type { Mmap } from "../../perf-data/sideband.js";
import type { MachineInputs } from "../inputs.js";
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
  const buildId = mmap?.buildId ?? listed;
  return {
    buildId: buildId && !/^0+$/.test(buildId) ? buildId : undefined,
    release: osReleaseOf(features),
    anchor: name && mmap?.pageOffset ? { name, address: mmap.pageOffset } : undefined,
  };
}
