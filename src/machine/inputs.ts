import { dirname, join } from "node:path";
import type { EventAttr } from "../perf-data/attr.js";
import { kernelCopyFolder } from "../perf-data/kernel-copy.js";
import type { TimeConv } from "../perf-data/sideband.js";
import type { ImageStoreOptions } from "./images/image-store.js";
import { SearchPaths } from "./images/search-paths.js";
import type { Sideband } from "./sideband.js";

/** What a machine needs to know of a recording. */
export interface MachineInputs {
  readonly sideband: Sideband;
  readonly attrs: readonly EventAttr[];
  readonly features: ReadonlyMap<number, Uint8Array>;
  /** By path. */
  readonly buildIds: ReadonlyMap<string, string>;
  readonly originSeconds: number;
  /** Whether moments are times, and not offsets. */
  readonly isTimed: boolean;
  readonly tscClock: Pick<TimeConv, "timeMult" | "timeShift" | "timeZero"> | undefined;
}

const KERNEL_COPY = ["kcore", "kallsyms", "modules"];

/** Every place from which a run may take the code of a recording, whether or not anything is there. */
export function binaryPathsOf({ sideband, buildIds }: MachineInputs, options: ImageStoreOptions): Set<string> {
  const search = new SearchPaths(options.symfs, options.buildIdDir);
  const { kallsyms, vmlinux, directory } = options;
  const copies = [kallsyms && dirname(kallsyms), directory && kernelCopyFolder(directory)];
  const copied = copies.flatMap((folder) => (folder ? KERNEL_COPY.map((name) => join(folder, name)) : []));
  const paths = new Set([kallsyms, vmlinux, ...copied].filter((path) => path !== undefined));
  const seen = new Set<string>();
  for (const change of sideband.changes) {
    if (change.kind !== "mmap") continue;
    const { path, buildId = buildIds.get(path) } = change.mmap;
    if (seen.has(`${buildId}:${path}`)) continue;
    seen.add(`${buildId}:${path}`);
    for (const place of [...search.cached({ path, buildId }), ...search.recorded({ path, buildId })]) paths.add(place);
  }
  return paths;
}
