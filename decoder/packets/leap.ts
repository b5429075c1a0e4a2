// The WebAssembly compiler reads this file too, so it holds nothing but enums.

export const enum Leap {
  /** A packet that moves the clock further than this is checked against the PSBs around it. About 0.3 ms. */
  Ticks = 1 << 20,
}
