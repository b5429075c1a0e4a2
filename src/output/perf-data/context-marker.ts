/** The entries of a call chain that say whose addresses follow, as signed 64-bit values. */
export const enum ContextMarker {
  Kernel = -128,
  User = -512,
}
