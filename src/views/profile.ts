import type { CalledFunction } from "../../synth/calls/call-events.js";
import { type FunctionTotal, FunctionTotals } from "../../synth/calls/function-totals.js";
import { WindowTotaller, type WindowTotals } from "../../synth/calls/window-totals.js";
import { compareText } from "../base/compare-text.js";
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
  ignoresThreadOrder: true,
  create(_, { functions, out, send }, earlier) {
    const spare = earlier instanceof WindowTotaller ? earlier : undefined;
    return new WindowTotaller(functions, (column) => lentColumn(out, column), send, spare);
  },
};

/** The rows of a profile, by their rank. A program may have a million functions, so a row is made whenever it is read. */
class ProfileRows implements Iterable<FunctionProfile> {
  constructor(
    /** The id of each row's function. */
    readonly order: readonly number[],
    private readonly rowOf: (functionId: number) => FunctionProfile | undefined,
  ) {}

  *[Symbol.iterator](): Generator<FunctionProfile> {
    for (const functionId of this.order) yield this.rowOf(functionId) as FunctionProfile;
  }
}

export async function writeProfile(
  pass: CallPass,
  sink: Sink,
  settings: ProfileSettings & { json?: boolean },
): Promise<void> {
  const rows = await sortedRowsOf(pass, settings);
  await writeTexts(sink, settings.json ? jsonWithList({ unit: pass.unit }, "functions", rows) : tableOf(rows, pass));
}

export async function measureProfile(pass: CallPass, settings: ProfileSettings): Promise<ProfileTable> {
  return { unit: pass.unit, functions: [...(await sortedRowsOf(pass, settings))] };
}

async function sortedRowsOf(pass: CallPass, { sort = "total", inline }: ProfileSettings): Promise<ProfileRows> {
  checkChoice("sort by", sort, PROFILE_ORDERS);
  const totals = new FunctionTotals();
  const scope = inline ? ({ frameDetail: "functions" } as const) : {};
  for await (const { parts, functionIds } of pass.reduce(profileReducer, undefined, scope)) {
    for (const part of parts) totals.add(part, functionIds);
  }
  const { functions } = pass.source;
  const rowOf = totals.results(functions);
  const keys = new Float64Array(functions.length);
  const order: number[] = [];
  for (let functionId = 0; functionId < functions.length; functionId++) {
    const row = rowOf(functionId);
    if (!row) continue;
    keys[functionId] = sort === "name" ? 0 : (row[sort] ?? -1);
    order.push(functionId);
  }
  const byName = (a: CalledFunction, b: CalledFunction) => compareText(a.name, b.name) || compareText(a.file, b.file);
  order.sort((a, b) => keys[b] - keys[a] || byName(functions[a], functions[b]));
  return new ProfileRows(order, rowOf);
}

function* tableOf(rows: ProfileRows, { unit, source }: CallPass): Generator<string> {
  const keys = COLUMNS.filter((key) => source.hasInstructions || key !== "instructions");
  const greatest = keys.map(() => 0);
  for (const row of rows) {
    for (let at = 0; at < keys.length; at++) greatest[at] = Math.max(greatest[at], row[keys[at]] ?? 0);
  }
  const columns = keys.map((key, at) => columnOf(key, greatest[at], unit));
  yield `# ${columns.map(({ head }) => head).join("  ")}  function\n`;
  const labelOf = labellerOf(rows.order.map((functionId) => source.functions[functionId]));
  let rank = 0;
  for (const row of rows) {
    const cells = columns.map(({ cellOf }) => cellOf(row)).join("  ");
    yield `  ${cells}  ${escapeText(labelOf(rank++))}${row.partial > 0 ? `  [${row.partial} partial]` : ""}\n`;
  }
}

interface TableColumn {
  readonly head: string;
  cellOf(row: FunctionProfile): string;
}

function columnOf(key: (typeof COLUMNS)[number], greatest: number, unit: Unit): TableColumn {
  const isCount = key === "calls" || key === "instructions";
  const head = isCount ? key : `${key}(${symbolOf(unit)})`;
  const textOf = (value: number | null) => (value === null ? "-" : isCount ? String(value) : amountText(value, unit));
  const width = Math.max(head.length, textOf(greatest).length);
  return {
    head: head.padStart(width),
    cellOf: (row) => textOf(key === "calls" && row.inlined ? null : row[key]).padStart(width),
  };
}

/** Gives the shortest of a function's short name, its whole name and that with its file, that no other has too. */
function labellerOf(functions: readonly CalledFunction[]): (at: number) => string {
  const marked = (name: string, at: number) => (functions[at].srcline === undefined ? name : `${name}  [inlined]`);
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
