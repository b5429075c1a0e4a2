// AssemblyScript. Reads the packets that the fast path knows.

import { DecoderF64 } from "./registers";

/** TNT bits are kept at the top of a word, followed by a 1. This is what is left when all are used. */
export const NO_BITS: u64 = (<u64>1) << 63;
export const MTC = 0x59;
/** A TIP.PGD without an address. */
export const DISABLE = 0x01;
const LONG_TNT = 0xa302;
/** The compression of an address whose upper bits repeat the highest that it has. */
const SIGN_EXTENDED = 3;
/** For each kind of address compression, a digit. */
const TIP_SIZES = 0x09077530;
const MAX_CYC_SIZE = 4;

/** The bits of the TNT packet at `at`, which starts with an even byte besides 0. `NO_BITS` if it is something else. */
export function bitsAt(at: i32, opcode: i32): u64 {
  if (opcode > 2) return ((<u64>(opcode | 1)) << 1) << clz(<u64>opcode);
  const payload = load<u64>(at) >> 15;
  return load<u16>(at) === LONG_TNT && payload >= 4 ? (payload | 1) << (clz(payload) + 1) : NO_BITS;
}

export function tntSize(opcode: i32): i32 {
  return opcode === 2 ? 8 : 1;
}

export function isTip(opcode: i32): bool {
  return (opcode & 0x1f) === 0x0d;
}

export function isFup(opcode: i32): bool {
  return (opcode & 0x1f) === 0x1d;
}

export function isEnable(opcode: i32): bool {
  return (opcode & 0x1f) === 0x11;
}

/** For a TIP of any kind or a FUP. It is 0 for one without an address. */
export function tipSize(opcode: i32): i32 {
  return (TIP_SIZES >> (4 * (opcode >> 5))) & 15;
}

export function addressInTip(at: i32, opcode: i32, size: i32): i64 {
  return inline.always(addressAfter(load<i64>(8 * DecoderF64.Ip), at, opcode, size));
}

/** The address in a packet that is compressed against `last`. */
export function addressAfter(last: i64, at: i32, opcode: i32, size: i32): i64 {
  const payload = load<i64>(at, 1);
  if (opcode >> 5 === SIGN_EXTENDED) return (payload << 16) >> 16;
  const mask = <i64>(u64.MAX_VALUE >> <u64>(72 - 8 * size));
  return (last & ~mask) | (payload & mask);
}

/** 0 for one that is unusually long. */
export function cycSize(at: i32): i32 {
  // Each byte says whether another follows.
  const word = load<i32>(at);
  if ((word & 4) === 0) return 1;
  const size = 2 + (ctz(~(word >> 8) & 0x010101) >> 3);
  return size > MAX_CYC_SIZE ? 0 : size;
}

export function cyclesAt(at: i32, size: i32): i32 {
  const word = load<i32>(at) & (-1 >>> (32 - 8 * size));
  return ((word >> 3) & 0x1f) | ((word >> 4) & 0xfe0) | ((word >> 5) & 0x7f000) | ((word >>> 6) & 0x3f80000);
}
