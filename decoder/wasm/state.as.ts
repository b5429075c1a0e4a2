// AssemblyScript. Reads and writes the registers of registers.ts.

import { PacketType } from "../packets/packet-type";
import { DecoderF64, DecoderI32 } from "./registers";

export function word(index: DecoderI32): i32 {
  return load<i32>(8 * DecoderF64.Count + 4 * index);
}

export function setWord(index: DecoderI32, value: i32): void {
  store<i32>(8 * DecoderF64.Count + 4 * index, value);
}

export function double(index: DecoderF64): f64 {
  return load<f64>(8 * index);
}

export function setDouble(index: DecoderF64, value: f64): void {
  store<f64>(8 * index, value);
}

/** For a packet that is neither padding nor a TIP. */
export function notePacket(type: PacketType): void {
  inline.always(setWord(DecoderI32.Previous, type));
  inline.always(setWord(DecoderI32.BeforeTips, type));
}
