// Finds the code that `annotate -T` means.

import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { cached } from "../../../decoder/memory/cached.js";
import { functionTestOf, patternNotices } from "../../../synth/filter/function-names.js";
import type { FunctionCopy, SourceFrame, SourceUnit } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import type { ImageFunction } from "../../machine/images/image.js";
import type { CountedBinary } from "./counted-binary.js";
import { entriesOf } from "./entries.js";

/** A function, or one inlined copy of it. */
export interface ChosenCode {
  readonly binary: CountedBinary;
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly entry: number;
  readonly ranges: readonly OffsetRange[];
  /** For an inlined copy, the calls that lead to it, innermost first. */
  readonly callers: readonly SourceFrame[];
}

/** The functions that ran and match a pattern. One that matches no real function is sought among the inlined ones. */
export function chooseCode(
  binaries: readonly CountedBinary[],
  patterns: readonly string[],
): { chosen: ChosenCode[]; notices: string[] } {
  const real = binaries.flatMap(functionsThatRan);
  const unmatched = patterns.filter((pattern) => !real.some(functionTestOf([pattern])));
  const inlined = unmatched.length > 0 ? binaries.flatMap((binary) => inlinedThatRan(binary, unmatched)) : [];
  const chosen = [...real.filter(functionTestOf(patterns)), ...inlined];
  return { chosen, notices: patternNotices(patterns, [...real, ...inlined]) };
}

/** Each has those of its parts that ran. */
function functionsThatRan(binary: CountedBinary): ChosenCode[] {
  const parts = new Map<number, ImageFunction[]>();
  let part: ImageFunction | undefined;
  for (const offset of binary.instructions.offsets) {
    if (part && offset < part.end) continue;
    part = binary.image.functionAt(offset);
    if (part) cached(parts, part.entry, () => []).push(part);
  }
  return [...parts].flatMap(([entry, own]) => {
    const ordered = own.toSorted((a, b) => Number(a.isPart) - Number(b.isPart));
    const [{ name, aliases }] = ordered;
    const ranges = ordered.map(({ start, end }) => ({ from: start, to: end }));
    return name === undefined ? [] : { binary, name, aliases, entry, ranges, callers: [] };
  });
}

function inlinedThatRan(binary: CountedBinary, patterns: readonly string[]): ChosenCode[] {
  const debugInfo = debugInfoOf(binary.image);
  const units = new Set<SourceUnit | undefined>(debugInfo && binary.edges.map(({ from }) => debugInfo.unitAt(from)));
  const isWanted = functionTestOf(patterns);
  const chosenOf = ({ function: { name, aliases }, entry, ranges, callers }: FunctionCopy): ChosenCode => {
    return { binary, name, aliases, entry, ranges, callers };
  };
  return [...units]
    .flatMap((unit) => unit?.functions() ?? [])
    .filter((copy) => copy.callers.length > 0)
    .map(chosenOf)
    .filter((copy) => isWanted(copy) && entriesOf(binary, copy) > 0)
    .sort((a, b) => a.entry - b.entry);
}
