// The stream from which calls, and so all views, are made. A stack engine or a kernel tracer produces it.

/**
 * Call events as columns, valid until the next batch is asked for. Each thread's are in order, and its times never
 * fall.
 */
export interface CallEvents {
  readonly length: number;
  readonly kind: Uint8Array;
  readonly detail: Uint8Array;
  /** An index into `CallSource.threads`. */
  readonly thread: Int32Array;
  /** For `Enter` and `Exit`, an index into `CallSource.functions`. */
  readonly operand: Int32Array;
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

/** The columns of call events, but for whose they are. */
export type CallEventRows = Omit<CallEvents, "length" | "thread" | "cpu"> & {
  /** Without these, a `CallEvent.Write` is ignored. */
  readonly returnLow?: Int32Array;
  readonly returnHigh?: Int32Array;
};

/** Where the operands of call events are not yet the function ids that the listener knows. */
export interface OperandIds {
  idOfOperand(operand: number): number;
}

/** Which frames debug information adds to the calls: inlined functions, or those and each line of every function. */
export type FrameDetail = "functions" | "lines";

export interface CalledFunction {
  readonly name: string;
  readonly file: string;
  /** @internal The other names that it answers to in `-T` and `-G`. */
  readonly aliases?: readonly string[];
  /** @internal Set for a frame from debug information: `path:line`, or empty if that is a whole inlined function. */
  readonly srcline?: string;
}

export interface CallingThread {
  readonly pid: number;
  readonly tid: number;
  /** The latest name. */
  comm: string;
}

/** One pass over some calls. The tables grow as the batches come, and always cover the latest. */
export interface CallSource extends AsyncIterable<CallEvents> {
  readonly hasTime: boolean;
  readonly hasInstructions: boolean;
  /** A whole second. */
  readonly origin: bigint;
  readonly functions: readonly CalledFunction[];
  readonly threads: readonly CallingThread[];
  /** The files that are being read, which no output may replace: descriptors, or ways to list paths. */
  readonly inputs?: readonly (number | (() => Iterable<string>))[];
}
