// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** Where each column lies in the copy of a batch. They are fixed, so that a loop needs no register for each. */
export const enum Column {
  /** The room for a column of words. It must hold `MAX_BATCH_LENGTH`. */
  Stride = 8256,
  Event = 0,
  Context = 1 * Stride,
  Flags = 2 * Stride,
  Source = 3 * Stride,
  Target = 4 * Stride,
  Time = 5 * Stride,
  Period = 7 * Stride,
  End = 9 * Stride,
}
