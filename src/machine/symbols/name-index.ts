import { cString } from "../../perf-data/layout.js";

const MAX_NAME_BYTES = 1 << 16;
/** Enough to tell most names apart, without reading all of a long one. */
const HASHED_BYTES = 64;

/** The NUL-terminated name at a position of a string table. */
export function nameAt(names: Buffer, key: number): string {
  return cString(names, key, key + MAX_NAME_BYTES);
}

/** Finds the rows with a name. It keeps a hash for each row, and so makes strings only of the few that match. */
export class NameIndex {
  private readonly hashes: Int32Array;

  constructor(
    private readonly names: Buffer,
    private readonly keys: Uint32Array,
  ) {
    this.hashes = new Int32Array(keys.length);
    for (let row = 0; row < keys.length; row++) this.hashes[row] = hashOf(names, keys[row]);
  }

  rowsNamed(name: string): number[] {
    const hash = hashOf(Buffer.from(name), 0);
    const rows: number[] = [];
    for (let row = this.hashes.indexOf(hash); row >= 0; row = this.hashes.indexOf(hash, row + 1))
      if (nameAt(this.names, this.keys[row]) === name) rows.push(row);
    return rows;
  }
}

function hashOf(bytes: Uint8Array, start: number): number {
  const end = Math.min(start + HASHED_BYTES, bytes.length);
  let hash = 0;
  for (let at = start; at < end && bytes[at] !== 0; at++) hash = (Math.imul(hash, 31) + bytes[at]) | 0;
  return hash;
}
