// Where the arguments of branches.as.ts lie. Its compiler reads this file too, so it holds nothing but enums.

/** Doubles, which come first in its block. */
export const enum MergeF64 {
  /** The terms of a `Timebase`. */
  Multiplier,
  Zero,
  Unit,
  Split,
  PerUnit,
  PerSplit,
  Count,
}

/** 32-bit words. */
export const enum MergeI32 {
  BranchesEvent,
  ReturnEvent,
  IsTimed,
  Count,
}

/** The words of an entry of a `QueueHeap`. The time is a double. */
export const enum Entry {
  Time = 0,
  Rank = 2,
  Words = 4,
}

/** The words in which a `QueueHeap` says where a queue stands. */
export const enum QueueCursor {
  /** Of its rows. */
  Address,
  Capacity,
  Length,
  At,
  Context,
  /** All ones if the context is selected, else 0. */
  Selection,
  Words,
}

export const enum Group {
  /** The rows that one vector holds. */
  Rows = 4,
  /** `BranchFlag.Return`. */
  ReturnBit = 2,
}
