import { type NamedFunction, patternNotices } from "../../../synth/filter/function-names.js";
import { checkChoice, ItraceError } from "../../base/errors.js";
import { jsonText } from "../../base/escape.js";
import type { Destination } from "../../base/files/destination.js";
import { refuseInputsAt } from "../../base/files/inputs.js";
import { Comparison, DIFF_ORDERS, type DiffOrder, type Side } from "../../views/diff/comparison.js";
import { type DiffTable, diffText } from "../../views/diff/diff-text.js";
import { renamerOf } from "../../views/diff/names.js";
import { checkArguments } from "../arguments.js";
import { hasTimeStamps } from "../jobs.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import { readParts, type Summary } from "../summary.js";
import { requireAllBranches } from "./open-view.js";

export const DIFF_FORMATS = ["text", "json", "svg"] as const;
export type DiffFormat = (typeof DIFF_FORMATS)[number];

/** The options of a run apply to both recordings. */
export interface DiffOptions extends RunOptions {
  /** Compares only the calls of these functions, inlined or not, and gives all amounts for each call. Names or globs. */
  readonly roots?: readonly string[];
  /** The largest change in this comes first. The default is instructions. */
  readonly sort?: DiffOrder;
}

export interface Diff extends DiffTable {
  readonly summaries: { readonly before: Summary; readonly after: Summary };
  /** What a user may not expect, one sentence each. */
  readonly notices: readonly string[];
}

/** What changed between two recordings, by function, inlined ones included. */
export async function diffOf(before: Recording, after: Recording, options: DiffOptions = {}): Promise<Diff> {
  checkArguments({ before, after, options });
  return (await compare({ before, after }, options, false)).diff;
}

/** Writes what changed as a table, as JSON or as a flame graph. By default a path that ends in `.svg` gets that. */
export async function printDiff(
  before: Recording,
  after: Recording,
  destination: Destination,
  options: DiffOptions & { readonly format?: DiffFormat } = {},
): Promise<Diff> {
  checkArguments({ before, after, destination, options });
  const { format = /\.svg$/i.test(typeof destination === "string" ? destination : "") ? "svg" : "text" } = options;
  checkChoice("write", format, DIFF_FORMATS);
  if (typeof destination !== "object") refuseInputsAt(destination, before.callSource().inputs ?? []);
  return after.writeTo(destination, options, async (sink) => {
    const { diff, comparison } = await compare({ before, after }, options, format === "svg");
    const { per, total, rows } = diff;
    if (format === "svg")
      await (await import("../../views/diff/diff-flames.js")).writeDiffFlames(comparison, per !== null, sink);
    else await sink.write(Buffer.from(format === "text" ? diffText(diff) : `${jsonText({ per, total, rows })}\n`));
    return diff;
  });
}

async function compare(
  recordings: Record<Side, Recording>,
  options: DiffOptions,
  keepsStacks: boolean,
): Promise<{ diff: Diff; comparison: Comparison }> {
  const { roots = [], sort = "instructions" } = options;
  checkChoice("sort by", sort, DIFF_ORDERS);
  const scans = [recordings.before.scan, recordings.after.scan];
  for (const scan of scans) requireAllBranches(scan, "diff");
  const hasTime = scans.every(hasTimeStamps);
  if (sort === "time" && !hasTime)
    throw new ItraceError("USAGE", "sorting by time needs time stamps in both recordings");

  const comparison = new Comparison(hasTime, renamerOf(scans[0].sideband, scans[1].sideband));
  const before = await measure(recordings.before, "before", comparison, options, keepsStacks);
  const after = await measure(recordings.after, "after", comparison, options, keepsStacks);
  const notices = [...new Set([...before.notices, ...after.notices])];
  if (before.hasLines !== after.hasLines) {
    const name = scans[before.hasLines ? 0 : 1].file.name;
    notices.push(`only ${name} has debug information, so inlined functions show as changes`);
  }
  const per = roots.length > 0 ? { functions: roots, ...comparison.rootCalls } : null;
  const summaries = { before: before.summary, after: after.summary };
  return { comparison, diff: { per, total: comparison.total(), rows: comparison.rows(sort), summaries, notices } };
}

/** Adds one side to the comparison. */
async function measure(
  recording: Recording,
  side: Side,
  comparison: Comparison,
  options: DiffOptions,
  keepsStacks: boolean,
): Promise<{ summary: Summary; notices: string[]; hasLines: boolean }> {
  const { costReducer } = await import("../../views/diff/cost-reducer.js");
  const { roots = [] } = options;
  const { file } = recording.scan;
  const names = new Set<string>();
  const chosen = new Map<string, NamedFunction>();
  let hasLines = false;
  const run = recording.reduce(costReducer, { roots, keepsStacks }, { ...options, itrace: "be" });
  const summary = await readParts(run, (part) => {
    comparison.add(side, part);
    for (const name of part.newNames) names.add(name);
    for (const root of part.roots) chosen.set(`${root.aliases}`, root);
    hasLines ||= part.hasLines;
  });
  // Without these, a comparison would pass for one in which nothing got worse.
  const fail = (problem: string): never => {
    throw new ItraceError(
      "UNSUPPORTED",
      [`in ${file.name}, ${problem}`, ...summary.missing.slice(0, 1).map((it) => it.message)].join("; "),
    );
  };
  const notices = patternNotices(roots, [...chosen.values(), ...[...names].sort().map((name) => ({ name }))]);
  if (roots.length > 0 && comparison.rootCalls[side] <= 0) fail(notices[0] ?? `no call of '${roots[0]}' was seen`);
  if (comparison.total()[side].instructions === 0) fail("no instruction was decoded");
  return { summary, notices, hasLines };
}
