// Where the arguments of branches.as.ts lie in their block. Its compiler reads this file too, so it holds nothing but enums.

/** 32-bit words: the addresses of the rows' columns and of the samples', and then values. */
export const enum Word {
  RowKind,
  RowFlags,
  RowFrom,
  RowTo,
  RowTicks,
  Event,
  Context,
  Time,
  Flags,
  Ip,
  Addr,
  Period,
  Mask,
  ContextToken,
  BranchesEvent,
  ReturnEvent,
  Count,
}

export const enum Group {
  /** The rows that one vector holds. */
  Rows = 4,
  /** `BranchFlag.Return`. */
  ReturnBit = 2,
}
