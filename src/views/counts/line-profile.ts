import { cached } from "../../../decoder/memory/cached.js";
import { escapeText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { srclineOf } from "../../machine/dwarf/source-files.js";
import { shownNameOf } from "../../machine/images/shown-name.js";
import { amountText } from "../amounts.js";
import { columnWidths } from "../column-widths.js";
import type { CountedBinary } from "./counted-binary.js";
import { LineCounts } from "./line-counts.js";
import type { LineOrder } from "./options.js";

/** What ran of one source line or, where there are no lines, of one function. */
export interface ProfiledLine {
  /** `file:line`, or null for the code of a function that has no lines. */
  readonly srcline: string | null;
  /** The function that it was written in. */
  readonly sym: string;
  /** The binary. */
  readonly file: string;
  /** How often the line ran. */
  readonly count: number | null;
  readonly instructions: number;
  /**
   * Nanoseconds: the time between two taken branches, shared evenly among the instructions between them. It is null in
   * a trace without time stamps.
   */
  readonly self: number | null;
}

export function profileLines(binaries: readonly CountedBinary[], sort: LineOrder, isFullPath: boolean): ProfiledLine[] {
  const keyOf = (row: ProfiledLine): number => (sort === "name" ? 0 : (row[sort] ?? -1));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const hasTime = binaries.some(({ edges }) => edges.some(({ time }) => time > 0));
  const lines = binaries.flatMap((binary) => linesOf(binary, isFullPath, hasTime));
  return lines.sort((a, b) => keyOf(b) - keyOf(a) || compare(a.srcline ?? a.sym, b.srcline ?? b.sym));
}

function linesOf(binary: CountedBinary, isFullPath: boolean, hasTime: boolean): ProfiledLine[] {
  const { name: file, image } = binary;
  const { offsets, counts, times } = binary.instructions;
  const nameAt = (offset: number): string => {
    const found = image.functionAt(offset);
    return found ? shownNameOf(file, found) : "[unknown]";
  };
  const selfOf = (time: number): number | null => (hasTime ? Math.round(time) : null);
  const rest = new Map<string, { instructions: number; time: number }>();
  const lines = new LineCounts(binary, [{ from: 0, to: Number.POSITIVE_INFINITY }], (index) => {
    const sums = cached(rest, nameAt(offsets[index]), () => ({ instructions: 0, time: 0 }));
    sums.instructions += counts[index];
    sums.time += times[index];
  });
  return [
    ...Array.from(lines, ({ frame, offset, runs: { count }, instructions, time }) => {
      const sym = frame.function?.name ?? nameAt(offset);
      return { srcline: srclineOf(frame, isFullPath), sym, file, count, instructions, self: selfOf(time) };
    }),
    ...Array.from(rest, ([sym, { instructions, time }]) => {
      return { srcline: null, sym, file, count: null, instructions, self: selfOf(time) };
    }),
  ];
}

export function* lineTableOf(lines: readonly ProfiledLine[]): Generator<string> {
  const heads = ["instructions", "count", "self(us)", "line"];
  const rows = lines.map(({ instructions, count, self, srcline }) => [
    String(instructions),
    String(count ?? "-"),
    self === null ? "-" : amountText(self, "nanoseconds"),
    escapeText(srcline ?? "-"),
  ]);
  const widths = columnWidths([heads, ...rows]);
  const aligned = (cells: string[]): string =>
    cells.map((cell, at) => (heads[at] === "line" ? cell.padEnd(widths[at]) : cell.padStart(widths[at]))).join("  ");
  yield `# ${aligned(heads)}  function\n`;
  for (const [at, { sym }] of lines.entries()) yield `  ${aligned(rows[at])}  ${escapeText(shortName(sym))}\n`;
}
