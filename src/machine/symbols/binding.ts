// The WebAssembly compiler reads this file too, so it holds nothing but an enum.

/** Ordered by the claim of a name to its address: the highest wins among aliases. */
export const enum Binding {
  Weak,
  Local,
  Global,
}
