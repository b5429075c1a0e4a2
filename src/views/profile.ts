import type { CalledFunction } from "../../synth/calls/call-events.js";
import {
  type FunctionTotal,
  FunctionTotals,
  WindowTotaller,
  type WindowTotals,
} from "../../synth/calls/function-totals.js";
import { ItraceError } from "../base/errors.js";
import { escapeJson, escapeText } from "../base/escape.js";
import type { Sink } from "../base/files/destination.js";
import { amountText, symbolOf, type Unit } from "./amounts.js";
import type { CallReducer } from "./call-reducer.js";
import type { CallPass } from "./view.js";

export const PROFILE_ORDERS = ["total", "self", "untraced", "calls", "mean", "p50", "p99", "max", "name"] as const;
export type ProfileOrder = (typeof PROFILE_ORDERS)[number];

export interface ProfileSettings {
  /** The greatest first, or by name. The default is `total`. */
  readonly sort?: ProfileOrder;
}

export interface FunctionProfile extends CalledFunction, FunctionTotal {}

export interface ProfileTable {
  readonly unit: Unit;
  readonly functions: readonly FunctionProfile[];
}

const AMOUNTS = ["total", "self", "untraced", "mean", "p50", "p99", "max"] as const;

export const profileReducer: CallReducer<undefined, WindowTotals> = {
  name: "profile",
  create: (_, { functions, send }) => new WindowTotaller(functions, send),
};

export async function writeProfile(
  pass: CallPass,
  sink: Sink,
  settings: ProfileSettings & { json?: boolean },
): Promise<void> {
  const { unit, functions } = await measureProfile(pass, settings);
  const text = settings.json ? `${escapeJson(JSON.stringify({ unit, functions }))}\n` : tableOf(functions, unit);
  await sink.write(Buffer.from(text));
}

export async function measureProfile(pass: CallPass, { sort = "total" }: ProfileSettings): Promise<ProfileTable> {
  if (!PROFILE_ORDERS.includes(sort)) {
    throw new ItraceError("USAGE", `cannot sort by '${sort}': expected one of ${PROFILE_ORDERS.join(", ")}`);
  }
  const totals = new FunctionTotals();
  for await (const { parts, functionIds } of pass.reduce(profileReducer, undefined)) {
    for (const part of parts) totals.add(part, functionIds);
  }
  const functions = Array.from(totals.results(), ([functionId, total]): FunctionProfile => {
    const { name, file } = pass.source.functions[functionId];
    return { name, file, ...total };
  });
  const keyOf = (row: FunctionProfile): number => (sort === "name" ? 0 : (row[sort] ?? -1));
  functions.sort((a, b) => keyOf(b) - keyOf(a) || compareText(a.name, b.name) || compareText(a.file, b.file));
  return { unit: pass.unit, functions };
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function tableOf(functions: readonly FunctionProfile[], unit: Unit): string {
  const heads = ["calls", ...AMOUNTS.map((column) => `${column}(${symbolOf(unit)})`)];
  const rows = functions.map((row) => [
    String(row.calls),
    ...AMOUNTS.map((column) => (row[column] === null ? "-" : amountText(row[column], unit))),
  ]);
  const widths = heads.map((head, at) => rows.reduce((width, row) => Math.max(width, row[at].length), head.length));
  const aligned = (cells: string[]): string => cells.map((cell, at) => cell.padStart(widths[at])).join("  ");
  const uses = new Map<string, number>();
  for (const { name } of functions) uses.set(name, (uses.get(name) ?? 0) + 1);
  const lines = functions.map(({ name, file, partial }, at) => {
    const label = escapeText(uses.get(name) === 1 ? name : `${name} (${file})`);
    return `  ${aligned(rows[at])}  ${label}${partial > 0 ? `  [${partial} partial]` : ""}\n`;
  });
  return `# ${aligned(heads)}  function\n${lines.join("")}`;
}
