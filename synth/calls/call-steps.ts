// The stream from which calls, and so all views, are made. A stack engine or a kernel tracer produces it.

export const enum Step {
  /** The thread enters the function `subject`, on its current stack. `detail` has `Doubt`s. */
  Enter,
  /**
   * The innermost call of the current stack, to the function `subject`, ends. `detail` is an `Ending`, with `Doubt`s.
   * If the stack has no open call, this is a caller that was there before the trace saw it, and is `Doubt.Inferred`.
   */
  Exit,
  /** From here on the thread runs on its stack number `subject`. It starts on 0. The other stacks keep their calls. */
  Switch,
  /** The thread is not traced from here on: it is off the processor, in untraced code, or in a gap. */
  Pause,
  Resume,
  /** Trace is missing or wrong here. `subject` is a `TraceErrorCode`, or 0 for a plain gap. */
  Gap,
  /** The thread is over, and all its calls end as `Ending.Open`. So do those of every thread at the end of the stream. */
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

export const enum Doubt {
  /** Its entry was not seen, so it began no later than its start says. */
  Inferred = 8,
  /** It was open across a gap, or is a guess, and no return has confirmed it. */
  Unconfirmed = 16,
}

/** Steps as columns, valid until the next batch is asked for. Each thread's are in order, and its times never fall. */
export interface CallSteps {
  readonly length: number;
  readonly step: Uint8Array;
  readonly detail: Uint8Array;
  /** An index into `CallSource.threads`. */
  readonly thread: Int32Array;
  /** For `Enter` and `Exit`, an index into `CallSource.functions`. */
  readonly subject: Int32Array;
  /** -1 if unknown. */
  readonly cpu: Int32Array;
  /** Nanoseconds since `CallSource.origin`. Without time stamps, the same as `instructions`. */
  readonly time: Float64Array;
  /** How many instructions the thread has run so far, or 0 if that is not known. */
  readonly instructions: Float64Array;
  /** What a kernel tracer says of each `Exit`. */
  readonly reported?: {
    /** More exact than the difference of two times. NaN if it was not measured. */
    readonly duration: Float64Array;
    /** The calling function, from a tracer that sees no stack; else -1. */
    readonly caller: Int32Array;
  };
}

export interface CalledFunction {
  readonly name: string;
  readonly file: string;
}

export interface CallingThread {
  readonly pid: number;
  readonly tid: number;
  /** The latest name. */
  comm: string;
}

/** One pass over some calls. The tables grow as the batches come, and always cover the latest. */
export interface CallSource extends AsyncIterable<CallSteps> {
  readonly hasTime: boolean;
  readonly hasInstructions: boolean;
  readonly origin: bigint;
  readonly functions: readonly CalledFunction[];
  readonly threads: readonly CallingThread[];
  /** The descriptors of the files that are being read, which no output may replace. */
  readonly inputs?: readonly number[];
}
