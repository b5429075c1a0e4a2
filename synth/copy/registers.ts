// Where the arguments of branches.as.ts lie in their block. Its compiler reads this file too, so it holds nothing but enums.

/** Doubles, which come first: the terms of a `Timebase`. */
export const enum Real {
  Multiplier,
  Zero,
  Unit,
  Split,
  Count,
}

/** 32-bit words. */
export const enum Word {
  BranchesEvent,
  ReturnEvent,
  IsTimed,
  /** The length of the batch, before and after. */
  Samples,
  Count,
}

export const enum Group {
  /** The rows that one vector holds. */
  Rows = 4,
  /** `BranchFlag.Return`. */
  ReturnBit = 2,
}
