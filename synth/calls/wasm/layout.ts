// The block of memory in which plain-calls.as.ts works. Its compiler reads this file too, so it holds nothing but enums.

/** 32-bit words at the start of the block. */
export const enum ScanWord {
  /** The address of the call event log, and its room. */
  Log,
  LogCapacity,
  /** The address of a word for each operand: one more than its function's id, -1 if it ends a scan, or 0 if unknown. */
  Functions,
  /** The address of a word for each function id: how many of its calls the scan has open. */
  Entered,
  /** Calls above this level are left out. */
  Levels,
  /** Afterwards: how many calls are open. */
  OpenCount,
}

export const enum Scan {
  /** The most call events that one takes. */
  Rows = 4096,
}

/** The bytes of an open call. Level 0 is the call in which the scan began. */
export const enum Frame {
  Start = 0,
  InstructionsAtStart = 8,
  CalleesTotal = 16,
  CalleesInstructions = 24,
  FunctionId = 32,
  /** That of its `Enter`. */
  Row = 36,
  /** How many calls had ended by then. */
  Ended = 40,
  Size = 48,
}

/** Where the columns of the calls start in the block, each with room for half of `Scan.Rows`, and then the frames. */
export const enum ScanColumn {
  // biome-ignore-start lint/style/useLiteralEnumMembers: they are constants all the same
  /** The bytes of a column of words. It is no power of two, so that the columns do not compete for the cache. */
  Stride = 2 * Scan.Rows + 64,
  // biome-ignore-end lint/style/useLiteralEnumMembers: see above
  Total = 64,
  Self = Total + 2 * Stride,
  SelfInstructions = Self + 2 * Stride,
  FunctionId = SelfInstructions + 2 * Stride,
  Level = FunctionId + Stride,
  Recursion = Level + Stride,
  Frames = Recursion + Stride,
}
