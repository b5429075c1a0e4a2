// Where the arguments of lines.as.ts lie in their block. Its compiler reads this file too, so it holds nothing but
// enums.

/** Doubles, which come first. */
export const enum LineF64 {
  /** The times that the stamp stands for, and the start of their second. */
  FirstTime,
  LastTime,
  SecondStart,
  /** The nanoseconds in the last digit. */
  Unit,
  Count,
}

/** 32-bit words: addresses in the arena, unless they say otherwise. */
export const enum LineI32 {
  Batch,
  /**
   * A word for each event: 0 if its lines are not plain. Events whose lines start and end alike have the same style.
   */
  Styles,
  /** Tables of a key and a fragment: for each context, for each site as a source, and for each site as a target. */
  Heads,
  Sources,
  Targets,
  /** The fragment for the time, and the number that its decimals show. */
  Stamp,
  Fraction,
  /** Where the next line goes, and the last place where one may start. */
  To,
  Limit,
  /** A `RangeCache`. */
  Ranges,
  Leads,
  /** Room for new fragments. */
  Free,
  FreeEnd,
  Count,
}

export const enum Style {
  /** The bit of a style whose lines show the time. */
  Timed = 1,
  /** The key of a source is its flags, with the event's index plus 1 above them. */
  EventShift = 16,
  /** Stands for the flags where the lead of a target is asked for. */
  Target = -1,
}

/** The byte offsets in the answer for a `Range` in which all addresses have the same symbol. */
export const enum Naming {
  /** A double: where the symbol starts, or NaN if no offset is shown. */
  SymbolStart = 0,
  /** The fragments that come before and after the offset. */
  Name = 8,
  File = 12,
}

/** The cache of leads is a table of a key and a fragment, too. */
export const enum Leads {
  IndexBits = 6,
  Multiplier = 0x61c88647,
}

export const enum Room {
  /** For a fragment that a lead, a name and a file make, with all that a copy may touch beyond it. */
  Fragment = 16384,
  /** No part of such a fragment is longer. */
  Part = 4096,
}
