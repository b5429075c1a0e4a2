import type { CallStack, CallThread, OpenCall, ThreadPosition } from "./open-call.js";
import type { PlainRange } from "./plain-calls.js";

/** Hears of calls in nested order on each stack. What it is handed is valid only during the call. */
export interface CallListener {
  /** Comes at once for every `CallEvent.Enter`, whatever the scope, with the index of the call event. */
  enter?(call: OpenCall, row: number): void;
  /** Comes at once for a caller that is inferred beneath all that its stack has seen. */
  infer?(call: OpenCall): void;
  /** Comes before anything inside the call is reported, and not at all for a call with nothing inside. */
  open?(call: OpenCall): void;
  close(call: OpenCall): void;
  /**
   * A listener that has this hears of most plain calls here alone, which is much faster. Roots and measured calls never
   * come this way.
   */
  closePlain?(range: PlainRange): void;
  gap?(position: ThreadPosition, code: number): void;
  /** The thread was not traced from `since` until now. */
  resume?(thread: Readonly<CallThread>, since: number): void;
  /** A PTWRITE. */
  write?(position: ThreadPosition, value: bigint): void;
  /** The thread is about to leave its stack, on which it has been since `switchedAt`. */
  leave?(thread: Readonly<CallThread>): void;
  /** What is reported next is on another stack than what was last reported of the same thread. */
  announce?(stack: CallStack): void;
  /** Nothing more happens on this stack, so what is kept for it can go. */
  retire?(stack: CallStack): void;
}

/**
 * Which calls are reported. The time of the others stays with their callers.
 *
 * A call ends at its tail call, and the function that it jumps to takes its place. A call that *spans* its tail call
 * stays open instead, with that function inside it, until control returns to its caller.
 */
export interface Scope {
  /** Only calls of these functions, the calls inside them, and their tail calls. */
  readonly isRoot?: (functionId: number) => boolean;
  readonly rootsSpanTails?: boolean;
  /** Calls of these functions span their tail calls and get ordinals, unless they are the tail call of one of them. */
  readonly isMeasured?: (functionId: number) => boolean;
  /** Only the calls with these ordinals are roots. */
  readonly ordinals?: ReadonlySet<number>;
  /** How many levels. */
  readonly depth?: number;
  readonly minTotal?: number;
}
