// AssemblyScript. Reads and writes the registers of registers.ts.

import { PacketType } from "../packet-type";
import { Real, Word } from "./registers";

export function word(index: Word): i32 {
  return load<i32>(8 * Real.Count + 4 * index);
}

export function setWord(index: Word, value: i32): void {
  store<i32>(8 * Real.Count + 4 * index, value);
}

export function real(index: Real): f64 {
  return load<f64>(8 * index);
}

export function setReal(index: Real, value: f64): void {
  store<f64>(8 * index, value);
}

/** For a packet that is neither padding nor a TIP. */
export function notePacket(type: PacketType): void {
  inline.always(setWord(Word.Previous, type));
  inline.always(setWord(Word.BeforeTips, type));
}
