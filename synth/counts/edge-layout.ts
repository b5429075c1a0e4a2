// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/**
 * An edge is a taken branch, together with the straight code that led to it. Its three places are sites in a worker,
 * and offsets in images on the main thread.
 */
export const enum Edge {
  /** Where the straight code began: the target of the branch before. */
  Start = 0,
  From = 1,
  To = 2,
  /** What else tells edges apart. It is never 0, which marks a free slot. */
  Kind = 3,
  Words = 4,
}

/** The sums of an edge. They have half as many words, so the index of its key, halved, leads to them. */
export const enum EdgeSum {
  Count = 0,
  /** Nanoseconds from the branch before to this one. */
  Time = 1,
}

/** The factors of an edge's hash. */
export const enum EdgeHash {
  Start = 0x2545f491,
  From = 0x27d4eb2f,
  To = 0x61c88647,
}
