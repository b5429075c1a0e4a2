// Where the arguments of branches.as.ts lie. Its compiler reads this file too, so it holds nothing but enums.

/** Doubles, which come first in its block. */
export const enum Real {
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
export const enum Word {
  BranchesEvent,
  ReturnEvent,
  IsTimed,
  Count,
}

/** The words of an entry of a `LaneHeap`. The time is a double. */
export const enum Entry {
  Time = 0,
  Rank = 2,
  Words = 4,
}

/** The words in which a `LaneHeap` says where a lane stands. */
export const enum Standing {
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
