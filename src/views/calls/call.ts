import { joinAddress } from "../../../decoder/code/address-space.js";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import type { CalledFunction, CallingThread, CallSource } from "../../../synth/calls/call-events.js";
import { NO_FUNCTION, NO_ORDINAL, type OpenCall } from "../../../synth/calls/open-call.js";
import { faultOf } from "../../../synth/samples/trace-errors.js";

/** `unwound`: by an exception, a longjmp, an aborted transaction or an exec. `gap`: while trace was missing. */
export type CallEnding = "returned" | "tail-call" | "unwound" | "gap" | "open";

/** By `Ending`. */
export const ENDINGS: readonly CallEnding[] = ["returned", "tail-call", "unwound", "gap", "open"];

/** One call. Times are in nanoseconds; without time stamps, they count the thread's instructions. */
export interface Call {
  /** No other call of the run has it, and it is the same at any number of jobs. Ids are not consecutive. */
  readonly id: number;
  /** The id of its caller, if that is known by the time that the call ends, and is among the calls asked for. */
  readonly parent: number | undefined;
  readonly thread: Readonly<CallingThread>;
  /** Where it began, or -1. */
  readonly cpu: number;
  readonly function: CalledFunction;
  /** Undefined if the trace has not shown the caller by the time that the call ends. */
  readonly caller: CalledFunction | undefined;
  /** The address at which it was entered. Undefined if that was not seen. */
  readonly entry: bigint | undefined;
  /**
   * The address of the instruction that called it, if that was seen. A tail call has that of the call that it goes on,
   * and the handler of an interrupt or a signal has none.
   */
  readonly callSite: bigint | undefined;
  /** How many callers are known when it ends. */
  readonly depth: number;
  readonly start: bigint;
  readonly end: bigint;
  readonly duration: number;
  /** The traced time outside its callees. */
  readonly self: number;
  /** The rest of the time outside its callees: off the processor, in untraced code, or on another stack. */
  readonly untraced: number;
  /** All of `duration` that is not traced time, in it or in its callees. */
  readonly untracedWithCallees: number;
  /** With those of its callees. 0 if the trace does not count them. */
  readonly instructions: number;
  readonly ending: CallEnding;
  /** Its entry was not seen: it began no later than `start`. */
  readonly inferred: boolean;
  /** It is a guess, or was open across a gap, and no return has confirmed it. */
  readonly unconfirmed: boolean;
  /** Only for a call that a view measures: how many such calls were entered before it. */
  readonly ordinal?: number;
  /** For such a call, the first 16 values that PTWRITE wrote inside it. */
  readonly ptwrites?: readonly bigint[];
}

/** What the numbers in an `OpenCall` stand for. */
export type CallTables = Pick<CallSource, "threads" | "functions" | "origin" | "hasTime">;

type Fate = Pick<Call, "ending" | "inferred" | "unconfirmed">;

export function callOf(call: OpenCall, { threads, functions, origin, hasTime }: CallTables): Call {
  const base = hasTime ? origin : 0n;
  return {
    id: call.id,
    parent: parentIdOf(call),
    thread: threads[call.stack.thread],
    cpu: call.cpu,
    function: publicFunction(functions[call.functionId]),
    caller: call.callerId === NO_FUNCTION ? undefined : publicFunction(functions[call.callerId]),
    entry: joinAddress(call.entryLow, call.entryHigh) || undefined,
    callSite: call.callSize === 0 ? undefined : joinAddress(call.returnLow, call.returnHigh) - BigInt(call.callSize),
    depth: call.depth,
    start: base + BigInt(call.start),
    end: base + BigInt(call.end),
    duration: call.total,
    self: call.self,
    untraced: call.untraced,
    untracedWithCallees: untracedWithCalleesOf(call),
    instructions: call.instructions,
    ...fateOf(call),
    ...(call.ordinal !== NO_ORDINAL && { ordinal: call.ordinal, ptwrites: call.ptwrites ?? [] }),
  };
}

export function parentIdOf({ depth, below }: OpenCall): number | undefined {
  return depth > 0 ? below.id : undefined;
}

export function untracedWithCalleesOf({ untraced, calleesTotal, calleesTraced }: OpenCall): number {
  return untraced + calleesTotal - calleesTraced;
}

/** Without its aliases, which are for matching. */
export function publicFunction(called: CalledFunction): CalledFunction {
  return called.aliases ? { name: called.name, file: called.file } : called;
}

/** How a call differs from one that was seen to start and to return. */
export function remarksOn({ ending, inferred, unconfirmed }: Fate): string[] {
  const how = { returned: "", "tail-call": "tail call", unwound: "unwound", gap: "ended in a gap", open: "still open" };
  return [inferred ? "entry not seen" : "", how[ending], unconfirmed ? "unconfirmed" : ""].filter(Boolean);
}

export function fateOf({ ending, callFlags }: Pick<OpenCall, "ending" | "callFlags">): Fate {
  return {
    ending: ENDINGS[ending],
    inferred: (callFlags & CallFlag.Inferred) !== 0,
    unconfirmed: (callFlags & CallFlag.Unconfirmed) !== 0,
  };
}

/** Names a `CallEvent.Gap` by its code. */
export function gapText(code: number): string {
  return code === 0 ? "gap in the trace" : `trace error ${code}: ${faultOf(code).message}`;
}
