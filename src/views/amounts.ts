// Lengths of calls, as users write and read them.

import { ItraceError } from "../base/errors.js";

/** What a view measures in: time, or instructions for a trace without time stamps. */
export type Unit = "nanoseconds" | "instructions";

/**
 * A number is in the view's `Unit`. Text is as on the command line: `"1.5ms"`, with `ns`, `us`, `ms` or `s`; without
 * one of these it means microseconds, or instructions if there are no time stamps.
 */
export type Duration = number | string;

const NANOSECONDS: Readonly<Record<string, number>> = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

export function amountOf(duration: Duration, unit: Unit): number {
  if (typeof duration === "number" && duration >= 0) return duration;
  const [, digits, suffix] = /^(\d+\.?\d*|\.\d+) ?([num]?s)?$/.exec(String(duration)) ?? [];
  if (digits === undefined) {
    throw new ItraceError("USAGE", `bad duration '${duration}': expected a number with ns, us, ms or s`);
  }
  if (unit === "nanoseconds") return Math.round(Number(digits) * NANOSECONDS[suffix ?? "us"]);
  if (suffix === undefined) return Number(digits);
  throw new ItraceError("USAGE", `'${duration}' is a time, but this trace has none: give a number of instructions`);
}

/** Microseconds to three places, or whole instructions. */
export function amountText(amount: number, unit: Unit): string {
  return unit === "nanoseconds" ? (amount / 1000).toFixed(3) : amount.toFixed(0);
}

export function symbolOf(unit: Unit): string {
  return unit === "nanoseconds" ? "us" : "insn";
}

/** The symbol and the size of the largest unit of time that an amount reaches. */
export function timeUnitOf(nanoseconds: number): readonly [symbol: string, size: number] {
  return Object.entries(NANOSECONDS).findLast(([, size]) => nanoseconds >= size) ?? ["ns", 1];
}
