import type { TailFrame } from "./frames.js";
import type { Step, TraceEnding } from "./steps.js";

interface TailStep {
  /** In nanoseconds, as text, since a number cannot hold them all. Null without time stamps. */
  readonly time: string | null;
  /** Whether trace is missing after it. */
  readonly gapAfter: boolean;
}

export interface TailCall extends TailStep {
  readonly function: string;
  /** From 0, for the outermost among those that are listed. */
  readonly depth: number;
  /** Whether it had not ended when the trace did. */
  readonly open: boolean;
  /** Where it was called, in the innermost inlined function. */
  readonly from: TailFrame;
}

/** A visit to a line or, in code without lines, to a function. Its time and address are those of its last instruction. */
export interface TailLine extends TailStep, TailFrame {}

export interface TailInstruction extends TailStep, TailFrame {
  /** In AT&T syntax. */
  readonly text: string | null;
}

/** The end of one thread. It is plain JSON. Each list of steps is oldest first, and is there if it was asked for. */
export interface ThreadTail {
  readonly pid: number;
  readonly tid: number;
  readonly comm: string;
  /** Where it ran last, or -1. */
  readonly cpu: number;
  readonly time: string | null;
  readonly ending: TraceEnding;
  /** Whether the thread exited or was killed during the recording. With "interrupted", that is a crash or a kill. */
  readonly exited: boolean;
  /** The one at which the trace ends. With "interrupted" it did not complete. */
  readonly instruction: { readonly address: string; readonly text: string | null };
  /** Innermost first, inlined functions included. */
  readonly stack: readonly TailFrame[];
  /** False if the outermost frame has callers that the trace does not show. */
  readonly isStackWhole: boolean;
  readonly calls?: readonly TailCall[];
  readonly lines?: readonly TailLine[];
  readonly instructions?: readonly TailInstruction[];
}

export type TimeText = (time: number) => string | null;

export function callsOf(steps: readonly Step[], timeText: TimeText): TailCall[] {
  // Levels count from where the trace ends. A call is open if nothing after it has been at its level or outside it.
  let level = 0;
  let outermost = Number.POSITIVE_INFINITY;
  const calls = steps.toReversed().map(({ text = "", frame, time, returnsAfter, gapAfter }) => {
    outermost = Math.min(outermost, level);
    level += returnsAfter;
    const open = level <= outermost;
    return { time: timeText(time), gapAfter, function: text, depth: level--, open, from: frame };
  });
  const least = calls.reduce((lowest, { depth }) => Math.min(lowest, depth), Number.POSITIVE_INFINITY);
  return calls.reverse().map((call) => ({ ...call, depth: call.depth - least }));
}

export function linesOf(steps: readonly Step[], timeText: TimeText): TailLine[] {
  return steps.map(({ time, gapAfter, frame }) => ({ time: timeText(time), gapAfter, ...frame }));
}

export function instructionsOf(steps: readonly Step[], timeText: TimeText): TailInstruction[] {
  return linesOf(steps, timeText).map((line, index) => ({ ...line, text: steps[index].text ?? null }));
}
