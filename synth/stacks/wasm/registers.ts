// Where the arguments of plain-branches.as.ts lie in their block. Its compiler reads this file too, so it holds nothing
// but enums.

/** 32-bit words. */
export const enum StackI32 {
  /** The address of the `Fact`s, and that of the rows, with their room. */
  Facts,
  Rows,
  RowCapacity,
  /** Indexes into the copy of the frames: of the innermost, before and after, and of the last that may be used. */
  Top,
  LastFrame,
  /** The call event log: its address, or 0 if there is none; its room; and its length, before and after. */
  Log,
  LogCapacity,
  LogLength,
  /** A copy of the stack's innermost frames starts here. */
  FirstFrame,
}

export const enum Copy {
  /** Frames that are copied in, at most, and that there is room for. */
  Given = 24,
  Room = 128,
}
