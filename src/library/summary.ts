import type { CallSource } from "../../synth/calls/call-events.js";
import { faultOf } from "../../synth/samples/trace-errors.js";
import { describeProblem } from "../machine/images/image.js";
import type { Scan } from "../scan/scan.js";
import type { Diagnostics } from "../session/run.js";
import { type Loss, lossesOf } from "./losses.js";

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
}

export interface SummarizedCalls extends CallSource {
  /** There once the call events have been read. */
  readonly summary?: Summary | undefined;
  readonly notices?: readonly string[];
}

export function summarize({ errorCounts, problems }: Diagnostics, scan?: Scan): Summary {
  const errors = [...errorCounts].map(([code, count]) => ({ code, message: faultOf(code).message, count }));
  const missing = [...problems.values()].map((problem) => ({
    path: problem.path,
    buildId: problem.buildId,
    message: describeProblem(problem),
  }));
  const losses = scan ? lossesOf(scan.losses) : [];
  return {
    errors: errors.sort((a, b) => a.code - b.code),
    missing: missing.sort((a, b) => (a.path < b.path ? -1 : 1)),
    ...(losses.length > 0 && { losses }),
  };
}
