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
  /** See `Index`. */
  Index,
  /** Room for new fragments and ranges. */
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

/** The byte offsets in the record of a range of a region in which all addresses have the same symbol. */
export const enum RangeRecord {
  /** Doubles: its bounds, and where the symbol starts, or NaN if no offset is shown. */
  From = 0,
  To = 8,
  SymbolStart = 16,
  /** Words: the number of the region, and the fragments that come before and after the offset. */
  Region = 24,
  Name = 28,
  File = 32,
  Bytes = 40,
}

/** A cache of the range that was last seen in each line of code. */
export const enum Index {
  LineShift = 6,
  Entries = 16384,
  RegionStride = 4999,
}

export const enum Room {
  /** For a fragment that a lead, a name and a file make, with all that a copy may touch beyond it. */
  Fragment = 16384,
  /** No part of such a fragment is longer. */
  Part = 4096,
}
