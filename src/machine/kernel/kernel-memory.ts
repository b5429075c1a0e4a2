import { History } from "../history.js";
import type { MappedFiles } from "../mapped-files.js";
import type { Mapping } from "../mapping.js";
import { findRange, overlay, type RangeTree, without } from "../range-tree.js";
import type { SidebandChange } from "../sideband.js";
import { isKernelMmap } from "./recorded-kernel.js";
import { TextPokes } from "./text-pokes.js";

/** The kernel's half of every address space, at some moment. */
export interface KernelMemory {
  regionAt(address: bigint): Mapping | undefined;
  showsWhole(region: Mapping): boolean;
}

export function kernelHistoryOf(changes: readonly SidebandChange[], files: MappedFiles): History<KernelMemory> {
  const slice = files.slice.bind(files);
  const pokes = new TextPokes(
    changes.flatMap((change) => (change.kind === "poke" ? [change.poke] : [])),
    slice,
  );
  const memoryOf = (tree: RangeTree<Mapping>, pokeCount: number): KernelMemory => ({
    regionAt(address) {
      const mapping = findRange(tree, address, address + 1n) ?? files.unrecordedKernelAt(address);
      return mapping && pokes.apply(mapping, address, pokeCount);
    },
    showsWhole({ start, end }) {
      // Recorded mappings may lie within a range that only the kernel's files know.
      const recorded = findRange(tree, start, end);
      return !recorded || (recorded.start <= start && recorded.end >= end);
    },
  });
  const history = new History<KernelMemory>();
  let tree: RangeTree<Mapping>;
  let pokeCount = 0;
  history.set(Number.NEGATIVE_INFINITY, memoryOf(tree, pokeCount));
  for (const change of changes) {
    if (change.kind === "poke") pokeCount++;
    else if (change.kind === "ksymbol") {
      const mapping = files.generatedKernelCode(change.ksymbol);
      if (mapping) tree = (change.ksymbol.unregister ? without : overlay)(tree, mapping, slice);
    } else if (change.kind === "mmap" && isKernelMmap(change.mmap)) {
      const mapping = files.kernelMappingOf(change.mmap);
      if (mapping) tree = overlay(tree, mapping, slice);
    } else continue;
    history.set(change.moment, memoryOf(tree, pokeCount));
  }
  return history;
}
