import type { ByteSource } from "../../base/byte-source.js";

const POLYNOMIAL = 0xedb88320;
const CHUNK_SIZE = 1 << 20;

/** The CRC-32 of zlib, which `node:zlib` has only from Node 20.15 on. */
export function crc32(source: ByteSource): number {
  const table = Int32Array.from({ length: 256 }, (_, byte) => {
    let value = byte;
    for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? POLYNOMIAL : 0);
    return value;
  });
  const chunk = new Uint8Array(Math.min(CHUNK_SIZE, source.size));
  let crc = -1;
  for (let position = 0; position < source.size; position += chunk.length) {
    const count = source.read(chunk, position);
    for (let i = 0; i < count; i++) crc = (crc >>> 8) ^ table[(crc ^ chunk[i]) & 0xff];
  }
  return ~crc >>> 0;
}
