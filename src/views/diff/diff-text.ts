// What `itrace diff` prints for a person.

import { escapeText } from "../../base/escape.js";
import { shortName } from "../../base/short-name.js";
import { columnWidths } from "../column-widths.js";
import type { Amounts, Change, DiffRow } from "./comparison.js";

/** What changed between two recordings. It is plain JSON. */
export interface DiffTable {
  /** The functions for each call of which the amounts are given, and how often they were called. Null for all the trace. */
  readonly per: { readonly functions: readonly string[]; readonly before: number; readonly after: number } | null;
  readonly total: Change;
  /** The functions that changed, the largest change first. */
  readonly rows: readonly DiffRow[];
}

export function diffText({ per, total, rows }: DiffTable): string {
  const hasTime = total.change.time !== null;
  const scope = per
    ? `for each call of ${per.functions.join(", ")} (${per.before} before, ${per.after} after)`
    : "in all";
  const lines = [
    `# ${scope}: ${changeText(total, "instructions")}${hasTime ? `, ${changeText(total, "time")}` : ""}`,
    ...(rows.length > 0 ? tableOf(rows, hasTime) : ["# no function changed its calls or its instructions"]),
  ];
  return lines.map((line) => `${escapeText(line)}\n`).join("");
}

function changeText(change: Change, key: "instructions" | "time"): string {
  const [before, after] = [change.before[key] ?? 0, change.after[key] ?? 0];
  return `${beforeAndAfter(before, after)} ${key === "time" ? "ns traced" : key} (${percentText(before, after)})`;
}

function tableOf(rows: readonly DiffRow[], hasTime: boolean): string[] {
  const keys: (keyof Amounts)[] = hasTime ? ["instructions", "calls", "time"] : ["instructions", "calls"];
  const heads = keys.flatMap((key) => [key === "time" ? "time(ns)" : key, "before", "after"]);
  const cells = rows.map(({ before, after, change }) =>
    keys.flatMap((key) => [signedText(change[key] ?? 0), numberText(before[key] ?? 0), numberText(after[key] ?? 0)]),
  );
  const widths = columnWidths([heads, ...cells]);
  const aligned = (row: string[]): string =>
    row.map((cell, at) => cell.padStart(widths[at]) + (at % 3 === 2 ? "  " : "")).join("  ");
  return [`# ${aligned(heads)}function`, ...rows.map((row, at) => `  ${aligned(cells[at])}${labelOf(row)}`)];
}

function labelOf({ function: name, before, after }: DiffRow): string {
  const hasRun = ({ calls, instructions }: Amounts): boolean => calls + instructions > 0;
  return shortName(name) + (hasRun(before) === hasRun(after) ? "" : hasRun(after) ? "  [new]" : "  [gone]");
}

export function beforeAndAfter(before: number, after: number): string {
  return `${numberText(before)} -> ${numberText(after)}`;
}

export function percentText(before: number, after: number): string {
  if (before === 0) return after === 0 ? "+0.0%" : "new";
  return `${after < before ? "-" : "+"}${Math.abs(100 * (after / before - 1)).toFixed(1)}%`;
}

export function signedText(amount: number): string {
  return amount === 0 ? "0" : (amount < 0 ? "-" : "+") + numberText(Math.abs(amount));
}

/** To three digits, or as a whole number. Amounts for each call are seldom whole. */
function numberText(amount: number): string {
  if (amount > 0 && amount < 1) return amount.toFixed(3);
  return amount >= 100 ? amount.toFixed(0) : String(Number(amount.toPrecision(3)));
}
