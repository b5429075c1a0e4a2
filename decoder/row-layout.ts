// The WebAssembly compiler reads this file too, so it holds nothing but enums.

/** How far each column lies from the address of a batch of rows, in bytes for each row that it has room for. */
export const enum RowColumn {
  Time = 0,
  Instructions = 8,
  Flags = 16,
  From = 20,
  To = 24,
  Kind = 28,
  End = 29,
}
