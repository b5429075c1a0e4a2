// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** The first seven words of an encoder's arguments: the addresses of a batch's columns. */
export const enum Column {
  Event,
  Context,
  Flags,
  Source,
  Target,
  Time,
  Period,
}
