import { escapeText, hexText, jsonText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { timeUnitOf, type Unit } from "../amounts.js";
import { columnWidths } from "../column-widths.js";
import type { Cause } from "./causes.js";
import type { CallCauses } from "./explanation.js";
import { MIN_CALLS } from "./outliers.js";
import { ABSENCE_TEXTS } from "./path.js";
import type { CauseFrame } from "./places.js";

const MAX_ORDINALS_SHOWN = 5;
const MAX_SYSTEM_CALLS_SHOWN = 4;
/** After a longer cell, its row goes on in the next line. */
const MAX_WIDTH = 60;

export function causesText(explained: CallCauses): string {
  const { causes, unit } = explained;
  const lines = [headline(explained)];
  if (causes.length === 0) lines.push(verdictOf(explained));
  else {
    const rows = causes.map((cause) => [
      String(cause.calls.length),
      `+${lengthText(cause.extraTime, unit)}`,
      escapeText(causeText(cause)),
      escapeText(cause.where ? placeText(cause.where) : ""),
      ordinalsText(cause.calls),
    ]);
    lines.push(...tableOf([["calls", "extra", "cause", "where", "which"], ...rows]));
  }
  return `${lines.join("\n")}\n`;
}

/** As in the JSON of samples, a time is a decimal string, and any other 64-bit value a hexadecimal one. */
export function causesJson(explained: CallCauses): string {
  const outliers = explained.outliers.map((outlier) => ({
    ...outlier,
    start: String(outlier.start),
  }));
  return `${jsonText({ ...explained, outliers })}\n`;
}

export function headline({ calls, functions, duration, unit }: CallCauses): string {
  const counted = `${calls} call${calls === 1 ? "" : "s"} of ${escapeText(functions.join(", "))}`;
  return duration
    ? `${counted}, p50 ${lengthText(duration.p50, unit)}, p99 ${lengthText(duration.p99, unit)}`
    : counted;
}

/** For calls without a cause. */
export function verdictOf({ calls, duration, unit }: CallCauses): string {
  if (!duration || calls < MIN_CALLS) return `too few to compare: it takes ${MIN_CALLS} calls that were seen whole`;
  return `no call stands out from the others: the longest takes ${lengthText(duration.max, unit)}`;
}

export function causeText({ kind, turns, called, systemCalls, stack, where, extraInstructions }: Cause): string {
  const names = called.map(shortName);
  const calls = names.filter((_, at) => at === 0 || names.slice(0, at + 1).join(", ").length < MAX_WIDTH).join(", ");
  const made = systemCalls.slice(0, MAX_SYSTEM_CALLS_SHOWN).map(shortName).join(", ");
  const innermost = stack.at(-1);
  const inside = innermost ? ` in ${shortName(innermost.sym)}` : "";
  const inLibrary = innermost?.sym === where?.sym ? "" : `,${inside}`;
  switch (kind) {
    case "loop":
      return `loop, ${turns} times,${inside}${calls && `, calls ${names[0]}`}`;
    case "call":
      if (called[0] === innermost?.sym) return `deeper recursion${inside}`;
      return `calls ${calls}${innermost?.dso === where?.dso ? "" : inLibrary}`;
    case "system-call":
      return `system call${systemCalls.length > 1 ? "s" : ""} ${made}`;
    case "instructions":
      return `${extraInstructions} more instructions${inside || ", in many places"}`;
    case "stall":
      return `stall: more time for the same instructions${inside}`;
    case "switched-out":
      return `${ABSENCE_TEXTS[kind]}${calls ? ` in ${calls}` : inside}`;
    case "other":
      return "other causes";
    default:
      return ABSENCE_TEXTS[kind];
  }
}

export function placeText({ sym, srcline, offset }: CauseFrame): string {
  return (
    srcline ?? `${shortName(sym)}${offset === undefined ? "" : `${offset < 0 ? "-" : "+"}${hexText(Math.abs(offset))}`}`
  );
}

/** To two or three digits. */
export function lengthText(amount: number, unit: Unit): string {
  if (unit === "instructions") return `${Math.round(amount)} insn`;
  const [symbol, size] = timeUnitOf(amount);
  return `${(amount / size).toFixed(size > 1 && amount < 10 * size ? 1 : 0)} ${symbol}`;
}

function ordinalsText(ordinals: readonly number[]): string {
  const shown = ordinals.slice(0, MAX_ORDINALS_SHOWN).map((ordinal) => `#${ordinal}`);
  return [...shown, ...(ordinals.length > shown.length ? ["..."] : [])].join(" ");
}

/** The first column is set to the right. */
function tableOf(rows: readonly string[][]): string[] {
  const widths = columnWidths(rows, MAX_WIDTH);
  const cellOf = (text: string, column: number): string => {
    if (text.length <= widths[column]) return column === 0 ? text.padStart(widths[0]) : text.padEnd(widths[column]);
    return `${text}\n${widths
      .slice(0, column + 1)
      .map((width) => " ".repeat(width))
      .join("  ")}`;
  };
  return rows.map((row) => row.map(cellOf).join("  ").trimEnd());
}
