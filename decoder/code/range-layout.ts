// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** The byte offsets in the record of a range of a region, for all of which JavaScript has given one answer. */
export const enum Range {
  /** Doubles: offsets in the region. */
  From = 0,
  To = 8,
  Region = 16,
  /** The rest is the answer, if there is more to it than the bounds. */
  Answer = 24,
  Bytes = 40,
}

/** A cache of ranges: for each line of code the record that was last seen there, and the records, which go round. */
export const enum RangeCache {
  LineShift = 6,
  Lines = 65536,
  RegionStride = 4999,
  Records = 16384,
  /** Byte offsets, after a word that counts the records. */
  FirstLine = 8,
  FirstRecord = FirstLine + 4 * Lines,
  Bytes = FirstRecord + 40 * Records,
}
