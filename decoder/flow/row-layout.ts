// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** How far each column lies from the address of a batch of rows, in bytes for each row that it has room for. */
export const enum RowColumn {
  Time = 0,
  Instructions = 8,
  /** These three follow each other evenly, which the stack engine relies on. */
  Flags = 16,
  From = 20,
  To = 24,
  Kind = 28,
  End = 29,
}

export const enum RowKind {
  /** A taken branch from `from` to `to`. The fast path relies on its being 0. */
  Branch,
  /** The instruction at `from` ends a sampling period. Its `instructions` include it. */
  Instruction,
  /** A transaction begins or commits at `from`, or is about to abort there. */
  Transaction,
  /** `events[to]` happened at `from`. */
  Event,
  /** The trace cannot be followed from `from` on. `to` is a `TraceErrorCode`. */
  Error,
  /** Trace is missing here: a new segment starts. */
  Gap,
  /** The following rows ran in the context whose token is `to`. It is always the first row. */
  Context,
  /** The last row, which gives the instruction count. */
  End,
  /** Only if asked for: `CycleRowKind`. */
  Cycles,
}
