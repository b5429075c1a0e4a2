// Where the arguments of lines.as.ts lie in their block. Its compiler reads this file too, so it holds nothing but enums.

/** Doubles, which come first. */
export const enum Real {
  /** The time that the stamp shows, and the start of its second. */
  Time,
  SecondStart,
  /** The nanoseconds in the last digit. */
  Unit,
  Count,
}

/** 32-bit words: addresses in the arena, unless they say otherwise. */
export const enum Word {
  Columns,
  Pool,
  /** A word for each event: 0 if its lines are not plain. Events whose lines start and end alike have the same style. */
  Styles,
  /** Tables of a key and a piece: for each context, for each site as a source, and for each site as a target. */
  Heads,
  Openings,
  Closings,
  /** The piece for the time, and the number that its decimals show. */
  Stamp,
  Fraction,
  /** Where the next line goes, and the last place where one may start. */
  To,
  Limit,
  Count,
}

export const enum Style {
  /** The bit of a style whose lines show the time. */
  Timed = 1,
  /** The key of an opening is its flags, with the event's index plus 1 above them. */
  EventShift = 16,
}
