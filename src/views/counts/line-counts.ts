import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { cached } from "../../../decoder/memory/cached.js";
import type { SourceFrame } from "../../machine/dwarf/debug-info.js";
import { debugInfoOf } from "../../machine/dwarf/open.js";
import type { ImageFunction } from "../../machine/images/image.js";
import type { CountedBinary } from "./counted-binary.js";

/** How often a line ran: in each copy of its function the greatest count of its instructions, summed over the copies. */
export class LineRuns {
  count = 0;
  private readonly byCopy = new Map<unknown, number>();

  /** Takes the count of an instruction. `copy` is whatever tells that copy from the others. */
  add(copy: unknown, count: number): void {
    const before = this.byCopy.get(copy) ?? 0;
    if (count <= before) return;
    this.byCopy.set(copy, count);
    this.count += count - before;
  }
}

/** What ran of one source line. */
interface LineCount {
  /** The line, in the function that it was written in. */
  readonly frame: SourceFrame;
  /** One of its instructions. */
  readonly offset: number;
  readonly runs: LineRuns;
  instructions: number;
  /** Nanoseconds. */
  time: number;
}

/** Sums the instructions of one binary by their source lines. It reads debug information only for the code that ran. */
export class LineCounts {
  private readonly files = new Map<string, Map<number, LineCount>>();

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
      if (!real || offsets[index] >= real.end) real = image.functionAt(offsets[index]);
      // An inlined copy is known by the frame of its call, which is one object.
      const copy = place.frames[1] ?? real?.entry;
      do {
        line.runs.add(copy, counts[index]);
        line.instructions += counts[index];
        line.time += times[index];
      } while (++index < end && offsets[index] < place.to);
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
    return cached(lines, frame.line, () => ({ frame, offset, runs: new LineRuns(), instructions: 0, time: 0 }));
  }
}
