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

/** The bits are those of perf's sample flags. */
export const enum BranchFlag {
  Branch = 1 << 0,
  Call = 1 << 1,
  Return = 1 << 2,
  Conditional = 1 << 3,
  System = 1 << 4,
  Async = 1 << 5,
  Interrupt = 1 << 6,
  Abort = 1 << 7,
  TraceBegin = 1 << 8,
  TraceEnd = 1 << 9,
  InTransaction = 1 << 10,
  VmEntry = 1 << 11,
  VmExit = 1 << 12,
  InterruptsOff = 1 << 13,
  InterruptsToggled = 1 << 14,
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
  /** Trace is missing here: a new stretch starts. */
  Gap,
  /** The following rows ran in the context whose token is `to`. It is always the first row. */
  Context,
  /** The last row, which gives the instruction count. */
  End,
  /** Only if asked for: `CycleNews`. */
  Cycles,
}
