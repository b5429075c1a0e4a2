// Parsers for the values of flags.

import { readFileSync } from "node:fs";
import { InvalidArgumentError } from "commander";
import { reasonOf } from "../../base/errors.js";
import { textLines } from "../../base/text-lines.js";

const MAX_RANGE = 1 << 22;

export function count(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Expected a whole number from 1.");
  return Number(text);
}

/** Such as `0,2-5`. */
export function numbers(text: string): number[] {
  return text.split(",").flatMap((part) => {
    const [, first, last = first] = /^\s*(\d+)(?:-(\d+))?\s*$/.exec(part) ?? [];
    const length = Number(last) - Number(first) + 1;
    if (!(length >= 1 && length <= MAX_RANGE))
      throw new InvalidArgumentError("Expected numbers and ranges, such as 0,2-5.");
    return Array.from({ length }, (_, index) => Number(first) + index);
  });
}

/** Names between commas. As in perf, `file://PATH` stands for the lines of a file. */
export function names(text: string): string[] {
  return text
    .split(",")
    .flatMap((name) => (name.startsWith("file://") ? linesOf(name.slice("file://".length)) : [name.trim()]));
}

export function shard(text: string): { index: number; count: number } {
  const [, index, total] = /^(\d+)\/(\d+)$/.exec(text)?.map(Number) ?? [];
  if (!(index >= 1 && index <= total)) throw new InvalidArgumentError("Expected K/N, with K from 1 to N.");
  return { index, count: total };
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function linesOf(path: string): string[] {
  try {
    return textLines(readFileSync(path)).map((line) => line.trim());
  } catch (error) {
    throw new InvalidArgumentError(`Cannot read ${path}: ${reasonOf(error)}.`);
  }
}
