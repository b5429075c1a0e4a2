import { ItraceError } from "../base/errors.js";
import type { Moment } from "../machine/history.js";
import type { TimeOrigin } from "../perf-data/time-origin.js";

/** `[start, end)`. */
export interface MomentRange {
  readonly start: Moment;
  readonly end: Moment;
}

export const ALL_TIME: MomentRange = { start: Number.NEGATIVE_INFINITY, end: Number.POSITIVE_INFINITY };

const PERCENT = /^(\d+(?:\.\d+)?)%(?:\/(\d+)|-(\d+(?:\.\d+)?)%)?$/;
const SECONDS = /^(\d*)(?:\.(\d{0,9}))?$/;

/**
 * Parses perf's `--time`: `START,END` in seconds, with either left out and several joined by spaces; or slices of
 * `span`, such as `10%/2` and `0%-10%`, joined by commas. Both ends count as inside. The result is sorted and disjoint.
 */
export function parseTimeRanges(text: string, origin: TimeOrigin, span: MomentRange): MomentRange[] {
  const fail = (reason: string): never => {
    throw new ItraceError("USAGE", `bad --time '${text}': ${reason}`);
  };
  const ranges = text.includes("%")
    ? text.split(",").map((part) => parsePercentages(part.trim(), span, fail))
    : text
        .trim()
        .split(/\s+/)
        .map((part) => parseSeconds(part, origin, fail));
  const joined: MomentRange[] = [];
  for (const range of ranges.sort((a, b) => (a.start < b.start ? -1 : 1))) {
    const last = joined.at(-1);
    if (last && range.start <= last.end)
      joined[joined.length - 1] = { start: last.start, end: Math.max(last.end, range.end) };
    else joined.push(range);
  }
  return joined;
}

function parseSeconds(text: string, origin: TimeOrigin, fail: (reason: string) => never): MomentRange {
  const parts = text.split(",");
  if (text === "" || parts.length > 2) fail("expected START,END in seconds");
  const [start, end] = parts.map((part) => {
    const [, whole, fraction = ""] = SECONDS.exec(part) ?? fail(`'${part}' is not a time in seconds`);
    return part === "" ? undefined : origin.relative(BigInt(`${whole}${fraction.padEnd(9, "0")}`));
  });
  if (start !== undefined && end !== undefined && end < start) fail("the end is before the start");
  return { start: start ?? ALL_TIME.start, end: end === undefined ? ALL_TIME.end : end + 1 };
}

function parsePercentages(text: string, span: MomentRange, fail: (reason: string) => never): MomentRange {
  const [, first, slice = "1", last] =
    PERCENT.exec(text) ?? fail("expected a slice such as 10%/2, or a range such as 0%-10%");
  const from = last === undefined ? Number(first) * (Number(slice) - 1) : Number(first);
  const to = last === undefined ? Number(first) * Number(slice) : Number(last);
  if (from < 0 || from >= to || to > 100.000001) fail("the percentages must ascend from 0 to at most 100");
  const at = (percent: number): number => span.start + Math.round(((span.end - span.start) * percent) / 100);
  // The trace may reach a little beyond the records that give the span.
  return { start: from === 0 ? ALL_TIME.start : at(from), end: to >= 99.999999 ? ALL_TIME.end : at(to) };
}
