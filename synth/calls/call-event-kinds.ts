// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** What happens to a thread's calls. Each event also has an `operand` and a `detail`. */
export const enum CallEvent {
  /** The thread enters the function `operand`, on its current stack. `detail` has `CallFlag`s. */
  Enter,
  /**
   * The innermost call of the current stack, to the function `operand`, ends. `detail` is an `Ending`, with
   * `CallFlag`s. If the stack has no open call, this is a caller that was there before the trace saw it, and is
   * `CallFlag.Inferred`.
   */
  Exit,
  /** From here on the thread runs on its stack number `operand`. It starts on 0. The other stacks keep their calls. */
  Switch,
  /** The thread is not traced from here on: it is off the processor, in untraced code, or in a gap. */
  Pause,
  Resume,
  /** Trace is missing or wrong here. `operand` is a `TraceErrorCode`, or 0 for a plain gap. */
  Gap,
  /**
   * The thread is over, and all its calls end as `Ending.Open`. So do those of every thread at the end of the stream.
   */
  End,
  /** The current stack, which is empty, starts afresh: a caller that is inferred later encloses nothing before this. */
  Restart,
}

export const enum Ending {
  Returned,
  TailCall,
  /** By an exception, a longjmp, an aborted transaction or an exec. */
  Unwound,
  /** It ended while trace was missing. */
  Gap,
  Open,
  Mask = 7,
}

export const enum CallFlag {
  /** Its entry was not seen, so it began no later than its start says. */
  Inferred = 8,
  /** It was open across a gap, or is a guess, and no return has confirmed it. */
  Unconfirmed = 16,
}
