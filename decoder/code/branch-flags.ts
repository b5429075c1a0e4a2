// The WebAssembly compiler reads this file too, so it holds nothing but enums.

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
