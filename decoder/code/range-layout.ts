// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** The byte offsets in the record of a range of a region, for all of which JavaScript has given one answer. */
export const enum Range {
  /** Doubles: offsets in the region. */
  From = 0,
  To = 8,
  Region = 16,
  /** The rest is the answer, if there is more to it than the bounds. */
  Answer = 24,
}

/**
 * A cache of ranges. Code is cut into cells of 64 bytes, and for each cell it has the record that was last seen there.
 * The records are reused in a ring.
 */
export const enum RangeCache {
  CellShift = 6,
  Cells = 65536,
  RegionStride = 4999,
  Records = 16384,
  RecordBytes = 40,
  /** Byte offsets, after a word that counts the records. */
  FirstCell = 8,
  FirstRecord = FirstCell + 4 * Cells,
  Bytes = FirstRecord + RecordBytes * Records,
}
