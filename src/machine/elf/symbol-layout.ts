// The WebAssembly compiler reads this file too, so it holds nothing but enums.

export const enum SymbolType {
  Label = 0,
  Object = 1,
  Function = 2,
  File = 4,
  IndirectFunction = 10,
}

export const enum Visibility {
  Internal = 1,
  Hidden = 2,
}

export const enum ElfBinding {
  Global = 1,
  Weak = 2,
}

/** The doubles that say where a section's symbols lie in the mapped file. Its address is two halves, to spare BigInts. */
export const enum Placement {
  /** Negative for a section whose symbols are left out. */
  Offset,
  AddressLow,
  AddressHigh,
  /** 1 or 0. */
  TakesLabels,
  Reals,
}

export const enum Distance {
  /** In the upper half of an address. It keeps offsets exact in a double. */
  MaxHigh = 0x10000,
}
