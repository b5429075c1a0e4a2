import type { CalledFunction } from "../../synth/calls/call-events.js";
import {
  type FunctionTotal,
  FunctionTotals,
  WindowTotaller,
  type WindowTotals,
} from "../../synth/calls/function-totals.js";
import { checkChoice } from "../base/errors.js";
import { escapeText, jsonWithList } from "../base/escape.js";
import type { Sink } from "../base/files/destination.js";
import { shortName } from "../base/short-name.js";
import { lentColumn } from "../output/reducer.js";
import { amountText, symbolOf, type Unit } from "./amounts.js";
import type { CallReducer } from "./call-reducer.js";
import type { CallPass } from "./view.js";
import { writeTexts } from "./write-buffer.js";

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
  /** Gives inlined functions rows of their own. */
  readonly inline?: boolean;
}

export interface FunctionProfile extends CalledFunction, FunctionTotal {}

export interface ProfileTable {
  readonly unit: Unit;
  readonly functions: readonly FunctionProfile[];
}

const COLUMNS = ["calls", "total", "self", "untraced", "mean", "p50", "p99", "max", "instructions"] as const;

export const profileReducer: CallReducer<undefined, WindowTotals> = {
  name: "profile",
  create: (_, { functions, out, send }) => new WindowTotaller(functions, (column) => lentColumn(out, column), send),
};

export async function writeProfile(
  pass: CallPass,
  sink: Sink,
  settings: ProfileSettings & { json?: boolean },
): Promise<void> {
  const table = await measureProfile(pass, settings);
  await writeTexts(
    sink,
    settings.json
      ? jsonWithList({ unit: table.unit }, "functions", table.functions)
      : tableOf(table, pass.source.hasInstructions),
  );
}

export async function measureProfile(
  pass: CallPass,
  { sort = "total", inline }: ProfileSettings,
): Promise<ProfileTable> {
  checkChoice("sort by", sort, PROFILE_ORDERS);
  const totals = new FunctionTotals();
  const scope = inline ? ({ frameDetail: "functions" } as const) : {};
  for await (const { parts, functionIds } of pass.reduce(profileReducer, undefined, scope)) {
    for (const part of parts) totals.add(part, functionIds);
  }
  const functions: FunctionProfile[] = totals.results(pass.source.functions);
  const keyOf = (row: FunctionProfile): number => (sort === "name" ? 0 : (row[sort] ?? -1));
  functions.sort((a, b) => keyOf(b) - keyOf(a) || compareText(a.name, b.name) || compareText(a.file, b.file));
  return { unit: pass.unit, functions };
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function* tableOf({ unit, functions }: ProfileTable, hasInstructions: boolean): Generator<string> {
  const columnOf = (key: Exclude<ProfileOrder, "name">) => {
    const isCount = key === "calls" || key === "instructions";
    const head = isCount ? key : `${key}(${symbolOf(unit)})`;
    const textOf = (value: number | null) => (value === null ? "-" : isCount ? String(value) : amountText(value, unit));
    const width = Math.max(
      head.length,
      textOf(functions.reduce((most, row) => Math.max(most, row[key] ?? 0), 0)).length,
    );
    const cellOf = (row: FunctionProfile) => textOf(key === "calls" && row.inlined ? null : row[key]).padStart(width);
    return { head: head.padStart(width), cellOf };
  };
  const columns = COLUMNS.filter((key) => hasInstructions || key !== "instructions").map(columnOf);
  yield `# ${columns.map(({ head }) => head).join("  ")}  function\n`;
  const labelOf = labellerOf(functions);
  for (const [at, row] of functions.entries()) {
    const cells = columns.map(({ cellOf }) => cellOf(row)).join("  ");
    yield `  ${cells}  ${escapeText(labelOf(at))}${row.partial > 0 ? `  [${row.partial} partial]` : ""}\n`;
  }
}

/** Gives the shortest of a function's short name, its whole name and that with its file, that no other has too. */
function labellerOf(functions: readonly FunctionProfile[]): (at: number) => string {
  const marked = (name: string, at: number): string => (functions[at].inlined ? `${name}  [inlined]` : name);
  const shortNames = functions.map(({ name }, at) => marked(shortName(name), at));
  const sharedShortNames = repeatedIn(shortNames);
  const sharedNames = repeatedIn(
    functions.flatMap(({ name }, at) => (sharedShortNames.has(shortNames[at]) ? marked(name, at) : [])),
  );
  return (at) => {
    const { name, file } = functions[at];
    if (!sharedShortNames.has(shortNames[at])) return shortNames[at];
    return marked(sharedNames.has(marked(name, at)) ? `${name} (${file})` : name, at);
  };
}

function repeatedIn(names: readonly string[]): Set<string> {
  return new Set(names.toSorted().filter((name, at, sorted) => name === sorted[at + 1]));
}
