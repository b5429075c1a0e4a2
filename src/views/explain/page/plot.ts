// The calls over time by their length, in a size that does not grow with their number.

import { hexText } from "../../../base/escape.js";
import type { Cause } from "../causes.js";
import type { Outlier } from "../explanation.js";

export interface Plot {
  /** The calls that were seen whole. */
  readonly ordinals: Int32Array;
  /** By the ordinal. */
  readonly start: Float64Array;
  lengthOf(ordinal: number): number;
}

const COLUMNS = 300;
const ROWS = 80;
/** So many of the longest calls get a dot, and as many again of the other slow ones. */
const MAX_DOTS = 5000;

/** Slow calls are dots. All calls are counted in the cells of a grid, whose rows are logarithmic. */
export function plotOf(
  { ordinals, start, lengthOf }: Plot,
  causes: readonly Cause[],
  outliers: readonly Outlier[],
  charts: ReadonlyMap<number, unknown>,
) {
  const heightOf = (ordinal: number): number => Math.log10(Math.max(1, lengthOf(ordinal)));
  const [first, last] = rangeOf(ordinals, (ordinal) => start[ordinal]);
  const [least, most] = rangeOf(ordinals, heightOf);
  const [low, high] = [Math.floor(least), Math.floor(most) + 1];
  const xOf = (ordinal: number): number => (start[ordinal] - first) / (last - first || 1);
  const yOf = (ordinal: number): number => (heightOf(ordinal) - low) / (high - low);
  const cells = new Int32Array(COLUMNS * ROWS);
  for (const ordinal of ordinals) {
    cells[Math.floor(yOf(ordinal) * ROWS) * COLUMNS + Math.min(COLUMNS - 1, Math.floor(xOf(ordinal) * COLUMNS))]++;
  }
  const causeOf = causeIndexes(causes);
  const stride = Math.ceil(outliers.length / MAX_DOTS);
  const bar =
    Float64Array.from(outliers, ({ ordinal }) => lengthOf(ordinal))
      .sort()
      .at(-MAX_DOTS - 1) ?? -1;
  const dots = outliers
    .filter(({ ordinal }, index) => index % stride === 0 || lengthOf(ordinal) > bar || charts.has(ordinal))
    .map(({ ordinal, tid, duration, instructions, ptwrites }) => ({
      ordinal,
      x: Number(xOf(ordinal).toFixed(4)),
      y: Number(yOf(ordinal).toFixed(3)),
      cause: causeOf.get(ordinal) ?? 0,
      tid,
      duration,
      instructions,
      ptwrites: ptwrites.map(hexText),
    }));
  return { span: last - first, low, high, columns: COLUMNS, rows: ROWS, cells: [...cells], dots };
}

function rangeOf(ordinals: Int32Array, measure: (ordinal: number) => number): [least: number, most: number] {
  let least = ordinals.length > 0 ? measure(ordinals[0]) : 0;
  let most = least;
  for (const ordinal of ordinals) {
    least = Math.min(least, measure(ordinal));
    most = Math.max(most, measure(ordinal));
  }
  return [least, most];
}

/** A call with several causes has the colour of the first, which is one in the code if it has such a one. */
function causeIndexes(causes: readonly Cause[]): Map<number, number> {
  const indexes = new Map<number, number>();
  for (const [index, { calls }] of causes.entries()) {
    for (const ordinal of calls) if (!indexes.has(ordinal)) indexes.set(ordinal, index);
  }
  return indexes;
}
