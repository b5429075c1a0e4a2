import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import type { FunctionCopy } from "../../machine/dwarf/debug-info.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";

/** How often a copy of a function was entered. */
export function entriesOf(binary: CountedBinary, { entry, ranges }: Pick<FunctionCopy, "entry" | "ranges">): number {
  const { instructions } = binary;
  const count = instructions.at(entry);
  if (count > 0) {
    const isInside = (offset: number): boolean => ranges.some(({ from, to }) => offset >= from && offset < to);
    const laps = binary.edgesTo(entry).filter(({ from, flags }) => !(flags & BranchFlag.Call) && isInside(from));
    return Math.max(count - totalOf(laps), 1);
  }
  // The trace began inside it, or the optimizer gave an inlined copy another way in.
  for (const { from, to } of ranges) {
    const index = instructions.indexFrom(from);
    if (instructions.offsets[index] < to) return 1;
  }
  return 0;
}
