// AssemblyScript. Reads and writes the registers of registers.ts.

import { LineF64 } from "./registers";

export function word(block: usize, index: i32): i32 {
  return load<i32>(block + 8 * LineF64.Count + 4 * index);
}

export function setWord(block: usize, index: i32, value: i32): void {
  store<i32>(block + 8 * LineF64.Count + 4 * index, value);
}
