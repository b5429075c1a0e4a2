// What a thread did last, as the windows tell it and as a user gets it.

import type { Moment } from "../../machine/history.js";
import type { TailFrame } from "./frames.js";

/** One call, line or instruction. */
export interface Step {
  /** Since the recording's origin, or `NO_TIME`. */
  readonly time: number;
  /** The line or instruction. For a call, where it was made. */
  readonly frame: TailFrame;
  /** The function that was called, or the instruction as assembly. */
  readonly text?: string;
  /** Two lines that follow each other with the same key are one step. */
  readonly key?: string;
  /** How many calls ended between this one and the next step. */
  returnsAfter: number;
  /** Whether trace is missing between it and the next step. */
  gapAfter: boolean;
}

/** Why a thread's trace ends where it does. */
export type TraceEnding = "interrupted" | "system-call" | "untraced-code" | "running" | "gap";

export interface ThreadEnd {
  readonly pid: number;
  readonly tid: number;
  readonly cpu: number;
  readonly comm: string;
  /** At which its mappings held. */
  readonly moment: Moment;
  readonly time: number;
  /** Of its last sample among all of the window's. */
  readonly rank: number;
  readonly ending: TraceEnding;
  readonly address: bigint;
  /** In assembly, if it can be read. */
  readonly instruction: string | undefined;
}

/** The last steps of one thread in some trace, oldest first. */
export interface Steps {
  readonly steps: readonly Step[];
  /** What came before the first step, and so belongs to the last one of earlier trace. */
  readonly before: Pick<Step, "returnsAfter" | "gapAfter">;
}

export interface ThreadSteps extends Steps {
  /** Undefined if the window has only errors of the thread. */
  readonly end: ThreadEnd | undefined;
}

export const NO_STEPS: Steps = { steps: [], before: { returnsAfter: 0, gapAfter: false } };

/** The steps of two stretches of trace that follow each other. */
export function joined(earlier: Steps, later: Steps): Steps {
  const extended = <T extends Steps["before"]>(last: T, by: Steps["before"]): T => ({
    ...last,
    returnsAfter: last.returnsAfter + by.returnsAfter,
    gapAfter: last.gapAfter || by.gapAfter,
  });
  const last = earlier.steps.at(-1);
  if (!last) return { steps: later.steps, before: extended(earlier.before, later.before) };
  const [first] = later.steps;
  const seam = extended(last, later.before);
  const isOneLine = first?.key !== undefined && first.key === seam.key && !seam.gapAfter;
  return {
    steps: [...earlier.steps.slice(0, -1), ...(isOneLine ? [] : [seam]), ...later.steps],
    before: earlier.before,
  };
}
