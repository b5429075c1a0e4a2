import type { PbfWriter } from "pbf";

/** Seven bits to a byte, low bits first. `PbfWriter` does this for numbers, which cannot hold a time stamp. */
export function varintOf(value: bigint): number[] {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, value);
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return [...bytes, Number(rest)];
}

/** With the sign in the lowest bit. */
export function signedVarintOf(value: bigint): number[] {
  return varintOf((value << 1n) ^ (value >> 63n));
}

export function append(writer: PbfWriter, bytes: ArrayLike<number>): void {
  writer.realloc(bytes.length);
  writer.buf.set(bytes, writer.pos);
  writer.pos += bytes.length;
}
