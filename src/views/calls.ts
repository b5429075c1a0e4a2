import { CallAssembler } from "../../synth/calls/assembler.js";
import type { CalledFunction, CallingThread, CallSource } from "../../synth/calls/call-steps.js";
import { type Frame, NO_FUNCTION } from "../../synth/calls/frame.js";
import { Doubt } from "../../synth/calls/step-kinds.js";
import { faultOf } from "../../synth/trace-errors.js";

/** `unwound`: by an exception, a longjmp, an aborted transaction or an exec. `gap`: while trace was missing. */
export type CallEnding = "returned" | "tail-call" | "unwound" | "gap" | "open";

/** By `Ending`. */
export const ENDINGS: readonly CallEnding[] = ["returned", "tail-call", "unwound", "gap", "open"];

/** One call. Times are in nanoseconds; without time stamps, they count the thread's instructions. */
export interface Call {
  readonly thread: Readonly<CallingThread>;
  /** Where it began, or -1. */
  readonly cpu: number;
  readonly function: CalledFunction;
  /** Undefined if the trace has not shown the caller by the time that the call ends. */
  readonly caller: CalledFunction | undefined;
  /** How many callers are known when it ends. */
  readonly depth: number;
  readonly start: bigint;
  readonly end: bigint;
  readonly duration: number;
  /** The traced time outside its callees. */
  readonly self: number;
  /** The rest of the time outside its callees: off the processor, in untraced code, or on another stack. */
  readonly untraced: number;
  /** With those of its callees. 0 if the trace does not count them. */
  readonly instructions: number;
  readonly ending: CallEnding;
  /** Its entry was not seen: it began no later than `start`. */
  readonly inferred: boolean;
  /** It is a guess, or was open across a gap, and no return has confirmed it. */
  readonly unconfirmed: boolean;
}

/** What the numbers in a frame stand for. */
export type CallLegend = Pick<CallSource, "threads" | "functions" | "origin" | "hasTime">;

type Fate = Pick<Call, "ending" | "inferred" | "unconfirmed">;

/** The calls of a source, in the order in which they end. */
export async function* callsOf(source: CallSource): AsyncGenerator<Call, void> {
  const calls: Call[] = [];
  const assembler = new CallAssembler({ close: (frame) => calls.push(callOf(frame, source)) });
  for await (const _ of assembler.read(source)) yield* calls.splice(0);
}

export function callOf(frame: Frame, { threads, functions, origin, hasTime }: CallLegend): Call {
  const base = hasTime ? origin : 0n;
  return {
    thread: threads[frame.stack.thread],
    cpu: frame.cpu,
    function: functions[frame.subject],
    caller: frame.callerSubject === NO_FUNCTION ? undefined : functions[frame.callerSubject],
    depth: frame.depth,
    start: base + BigInt(frame.start),
    end: base + BigInt(frame.end),
    duration: frame.total,
    self: frame.self,
    untraced: frame.untraced,
    instructions: frame.instructions,
    ...fateOf(frame),
  };
}

/** How a call differs from one that was seen to start and to return. */
export function remarksOn({ ending, inferred, unconfirmed }: Fate): string[] {
  const how = { returned: "", "tail-call": "tail call", unwound: "unwound", gap: "ended in a gap", open: "still open" };
  return [inferred ? "entry not seen" : "", how[ending], unconfirmed ? "unconfirmed" : ""].filter(Boolean);
}

export function fateOf({ ending, doubts }: Pick<Frame, "ending" | "doubts">): Fate {
  return {
    ending: ENDINGS[ending],
    inferred: (doubts & Doubt.Inferred) !== 0,
    unconfirmed: (doubts & Doubt.Unconfirmed) !== 0,
  };
}

/** Names a `Step.Gap` by its code. */
export function gapText(code: number): string {
  return code === 0 ? "gap in the trace" : `trace error ${code}: ${faultOf(code).message}`;
}
