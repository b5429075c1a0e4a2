// The WebAssembly compiler reads this file too, so it holds nothing but enums.

export const enum Capacity {
  /** A batch is full at this many samples, unless it is told to take more. */
  UsualSamples = 2048,
  Samples = 4 * UsualSamples,
  /** One row of the decoder gives at most this many samples, so that fullness need only be checked between rows. */
  Spare = 16,
  MaxLength = Samples + Spare,
  /** Deep stacks fill a batch early, which bounds the text that one batch can become. */
  StackWords = 16384,
  PayloadBytes = 1 << 18,
  CallEvents = 8192,
}

/** How far each column lies from a batch's address. They are fixed, so that a loop needs no register for each. */
export const enum Column {
  /** The bytes of a column of words. */
  // biome-ignore lint/style/useLiteralEnumMembers: it is a constant all the same
  Stride = 4 * Capacity.MaxLength,
  Event = 0,
  Context = 1 * Stride,
  Flags = 2 * Stride,
  Source = 3 * Stride,
  Target = 4 * Stride,
  Time = 5 * Stride,
  Period = 7 * Stride,
  End = 9 * Stride,
}
