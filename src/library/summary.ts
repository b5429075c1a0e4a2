import { faultOf } from "../../synth/samples/trace-errors.js";
import { compareText } from "../base/compare-text.js";
import { describeProblem, type ImageProblem } from "../machine/images/problem.js";
import type { Scan } from "../scan/scan.js";
import type { Window } from "../session/job.js";
import type { Diagnostics } from "../session/run.js";
import type { ViewSource } from "../views/call-reducer.js";
import { type Loss, lossesOf } from "./losses.js";
import { noticesOfRun } from "./notices.js";

/** What a finished run could not decode. */
export interface Summary {
  /** The trace errors of each kind, by perf's code, whether or not they were asked for as events. */
  readonly errors: readonly { readonly code: number; readonly message: string; readonly count: number }[];
  /** Binaries that were needed but not found, or found with another build id. */
  readonly missing: readonly {
    readonly path: string;
    readonly buildId: string | undefined;
    /** Says what is wrong, and how to supply the file. */
    readonly message: string;
  }[];
  /** What the kernel could not record, anywhere in the recording. Absent if it lost nothing. */
  readonly losses?: readonly Loss[];
  /** What else a user may not expect, such as a guest in the trace. One sentence each. Absent if there is none. */
  readonly notices?: readonly string[];
}

export type SummarizedCalls = ViewSource & {
  /** There once the calls have been read. */
  readonly summary?: Summary | undefined;
  readonly notices?: readonly string[];
};

export function summarize(diagnostics: Diagnostics, scan?: Scan, otherNotices: readonly string[] = []): Summary {
  const { errorCounts, problems } = diagnostics;
  const errors = [...errorCounts].map(([code, count]) => ({ code, message: faultOf(code).message, count }));
  const missing = missingOf(problems.values());
  const notices = [...(scan ? noticesOfRun(scan, diagnostics) : []), ...otherNotices];
  const losses = scan ? lossesOf(scan.losses) : [];
  return {
    errors: errors.sort((a, b) => a.code - b.code),
    missing: missing.sort((a, b) => compareText(a.path, b.path)),
    ...(losses.length > 0 && { losses }),
    ...(notices.length > 0 && { notices }),
  };
}

/** That of a run which had nothing to do. */
export function emptySummary(): Summary {
  return { errors: [], missing: [] };
}

export function missingOf(problems: Iterable<ImageProblem>): Summary["missing"][number][] {
  return Array.from(problems, (problem) => ({
    path: problem.path,
    buildId: problem.buildId,
    message: describeProblem(problem),
  }));
}

/** The summary of several runs over different parts of one recording. */
export function joinSummaries(summaries: readonly Summary[]): Summary {
  const errors = new Map<number, Summary["errors"][number]>();
  for (const error of summaries.flatMap((summary) => summary.errors))
    errors.set(error.code, { ...error, count: error.count + (errors.get(error.code)?.count ?? 0) });
  const missing = new Map(summaries.flatMap((summary) => summary.missing).map((it) => [it.message, it]));
  return {
    ...(summaries.find(({ notices }) => notices) ?? summaries[0]),
    errors: [...errors.values()].sort((a, b) => a.code - b.code),
    missing: [...missing.values()],
  };
}

/** Hands on the parts that a reducer sends, and gives the summary that follows them. */
export async function readParts<Part>(
  run: AsyncGenerator<{ readonly window: Window; readonly parts: readonly Part[] }, Summary>,
  take: (part: Part, window: Window) => void,
): Promise<Summary> {
  let summary = emptySummary();
  async function* withSummary() {
    summary = yield* run;
  }
  for await (const { window, parts } of withSummary()) for (const part of parts) take(part, window);
  return summary;
}
