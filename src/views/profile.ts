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
import { shortName } from "../base/short-name.js";
import { amountText, symbolOf, type Unit } from "./amounts.js";
import type { CallReducer } from "./call-reducer.js";
import type { CallPass } from "./view.js";

export const PROFILE_ORDERS = [
  "total",
  "self",
  "untraced",
  "calls",
  "mean",
  "p50",
  "p99",
  "max",
  "instructions",
  "name",
] as const;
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
  const text = settings.json
    ? `${escapeJson(JSON.stringify({ unit, functions }))}\n`
    : tableOf(functions, unit, pass.source.hasInstructions);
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

function tableOf(functions: readonly FunctionProfile[], unit: Unit, hasInstructions: boolean): string {
  const heads = [
    "calls",
    ...AMOUNTS.map((column) => `${column}(${symbolOf(unit)})`),
    ...(hasInstructions ? ["instructions"] : []),
  ];
  const rows = functions.map((row) => [
    String(row.calls),
    ...AMOUNTS.map((column) => (row[column] === null ? "-" : amountText(row[column], unit))),
    ...(hasInstructions ? [String(row.instructions)] : []),
  ]);
  const widths = heads.map((head, at) => rows.reduce((width, row) => Math.max(width, row[at].length), head.length));
  const aligned = (cells: string[]): string => cells.map((cell, at) => cell.padStart(widths[at])).join("  ");
  const labels = labelsOf(functions);
  const lines = functions.map(
    ({ partial }, at) =>
      `  ${aligned(rows[at])}  ${escapeText(labels[at])}${partial > 0 ? `  [${partial} partial]` : ""}\n`,
  );
  return `# ${aligned(heads)}  function\n${lines.join("")}`;
}

/** For each function, the shortest of its short name, its whole name and that with its file, that no other has too. */
function labelsOf(functions: readonly CalledFunction[]): string[] {
  const shortNames = functions.map(({ name }) => shortName(name));
  const [shortUses, uses] = [usesOf(shortNames), usesOf(functions.map(({ name }) => name))];
  return functions.map(({ name, file }, at) => {
    if (shortUses.get(shortNames[at]) === 1) return shortNames[at];
    return uses.get(name) === 1 ? name : `${name} (${file})`;
  });
}

function usesOf(names: readonly string[]): Map<string, number> {
  const uses = new Map<string, number>();
  for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
  return uses;
}
