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
  /**
   * From here on the thread runs on the stack numbered `operand`, and the one that it leaves keeps its calls. 0 is the
   * thread's own, on which it starts. Any other number names one stack in the whole run, whichever thread runs it, and
   * such a stack is over once it is left without calls.
   */
  Switch,
  /** The thread is not traced from here on. `detail` is why, as an `Untraced`. A further `Pause` changes the reason. */
  Pause,
  Resume,
  /** Trace is missing or wrong here. `operand` is a `TraceErrorCode`, or 0 for a plain gap. */
  Gap,
  /**
   * The thread is over. The calls of its own stack and of its current one end as `Ending.Open`. So do those of every
   * stack at the end of the stream.
   */
  End,
  /** The current stack, which is empty, starts afresh: a caller that is inferred later encloses nothing before this. */
  Restart,
  /** A PTWRITE, whose payload stands where an `Enter` has its return address. */
  Write,
  /**
   * Within the innermost real call, the inlined frame at level `detail`, from 0, is the function `operand`, or there is
   * none if that is negative. If another was open there, it ends with all those inside it.
   */
  Inline,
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
  /** It has been entered before, on another stack or in the parent process, and is no further call. */
  Continued = 32,
  /** A traced kernel was entered through it: by an interrupt or a fault, or by a system call. */
  Interrupt = 64,
  SystemCall = 128,
  /** It is a frame of `CallEvent.Inline`. No `detail` has this. */
  Inlined = 256,
}

/** Why a thread is not traced. */
export const enum Untraced {
  Unknown,
  SystemCall,
  /** Or a fault. */
  Interrupt,
  SwitchedOut,
  Gap,
  /** It has called or jumped to code that an address filter leaves out. */
  Filtered,
}
