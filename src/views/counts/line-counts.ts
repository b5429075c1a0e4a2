import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { cached } from "../../../decoder/memory/cached.js";
import type { FunctionCopy, SourceFrame } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import type { ImageFunction } from "../../machine/images/image.js";
import { type CountedBinary, totalOf } from "./counted-binary.js";

/** What ran of one source line. */
export interface LineCount {
  /** The line, in the function that it was written in. */
  readonly frame: SourceFrame;
  /** One of its instructions. */
  readonly offset: number;
  /** How often the line ran: in each copy of its function, the greatest count of its instructions. */
  count: number;
  instructions: number;
  /** Nanoseconds. */
  time: number;
}

export const ALL_CODE: readonly OffsetRange[] = [{ from: 0, to: Number.POSITIVE_INFINITY }];

/** A copy of a function: the frame of its call if it is inlined, and else its entry. */
type Copy = SourceFrame | number | undefined;

/** Sums the instructions of one binary by their source lines. */
export class LineCounts {
  private readonly files = new Map<string, Map<number, LineCount>>();
  /** For each line, its count in each copy of its function. */
  private readonly copies = new Map<LineCount, Map<Copy, number>>();

  /** Takes the instructions in some ranges. `onUnknown` hears of those without a line, by their index. */
  constructor(binary: CountedBinary, ranges: readonly OffsetRange[], onUnknown?: (index: number) => void) {
    for (const range of ranges) this.addRange(binary, range, onUnknown);
  }

  private addRange(binary: CountedBinary, { from, to }: OffsetRange, onUnknown?: (index: number) => void): void {
    const { instructions, image } = binary;
    const { offsets, counts, times } = instructions;
    const debugInfo = debugInfoOf(image);
    let real: ImageFunction | undefined;
    for (let index = instructions.indexFrom(from), end = instructions.indexFrom(to); index < end; ) {
      const place = debugInfo?.placeAt(offsets[index]);
      if (!place?.frames[0]?.line) {
        onUnknown?.(index);
        index++;
        continue;
      }
      const line = this.lineOf(place.frames[0], offsets[index]);
      const copies = cached(this.copies, line, () => new Map());
      if (!real || offsets[index] >= real.end) real = image.functionAt(offsets[index]);
      const copy = place.frames[1] ?? real?.entry;
      const before = copies.get(copy) ?? 0;
      let most = before;
      do {
        most = Math.max(most, counts[index]);
        line.instructions += counts[index];
        line.time += times[index];
      } while (++index < end && offsets[index] < place.to);
      line.count += most - before;
      copies.set(copy, most);
    }
  }

  at(file: string, line: number): LineCount | undefined {
    return this.files.get(file)?.get(line);
  }

  *[Symbol.iterator](): Generator<LineCount> {
    for (const lines of this.files.values()) yield* lines.values();
  }

  private lineOf(frame: SourceFrame, offset: number): LineCount {
    const lines = cached(this.files, frame.file, () => new Map());
    return cached(lines, frame.line, () => ({ frame, offset, count: 0, instructions: 0, time: 0 }));
  }
}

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
