import { answersTo, nearestText } from "../../synth/filter/function-names.js";
import { unlessDamaged } from "../base/errors.js";
import type { MappedFiles } from "./mapped-files.js";

/** A sentence for each of the names given to `-S` that no binary of a recording has. Only then are they all read. */
export function symbolNotices(wanted: Iterable<string>, files: MappedFiles): string[] {
  // The kernel's symbols are the dearest to read.
  const searched = [...files.all, ...files.generated].sort((a, b) => Number(a.isKernel) - Number(b.isKernel));
  const isKnown = (name: string): boolean =>
    searched.some((file) => unlessDamaged(() => file.image.symbolsNamed(name).length > 0));
  const unknown = [...wanted].filter((name) => !isKnown(name));
  if (unknown.length === 0) return [];
  const names = searched.flatMap((file) => unlessDamaged(() => [...file.image.symbolNames()]) ?? []);
  return unknown
    .filter((spelling) => !names.some((name) => answersTo({ name }, spelling)))
    .map((name) => `no symbol is named '${name}'${nearestText(name, names)}`);
}
