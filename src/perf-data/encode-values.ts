/** With a NUL, and up to a multiple of 8 bytes. */
export function paddedText(text: string): Uint8Array {
  const bytes = Buffer.from(text);
  return Buffer.concat([bytes], (bytes.length | 7) + 1);
}

export function u32s(...values: number[]): Uint8Array {
  return new Uint8Array(Uint32Array.from(values).buffer);
}

export function u64s(...values: (number | bigint | readonly bigint[])[]): Uint8Array {
  return new Uint8Array(BigUint64Array.from(values.flat(), BigInt).buffer);
}
