import { cString } from "../../perf-data/layout.js";

/** Names of templates can agree for hundreds of bytes. This only bounds the work on a damaged table. */
const HASHED_BYTES = 1024;
const FNV_PRIME = 0x01000193;
const NO_ROW = -1;

/** Finds the rows with a name. It is a hash table over their bytes, and makes strings only of the few that it finds. */
export class NameIndex {
  /** For each bucket its first row, and for each row the next in its bucket. */
  private readonly firstRows: Int32Array;
  private readonly nextRows: Int32Array;

  constructor(
    private readonly names: Buffer,
    private readonly keys: Uint32Array,
  ) {
    this.firstRows = new Int32Array(2 ** (32 - Math.clz32(keys.length))).fill(NO_ROW);
    this.nextRows = new Int32Array(keys.length);
    for (let row = keys.length - 1; row >= 0; row--) {
      const bucket = this.bucketOf(names, keys[row]);
      this.nextRows[row] = this.firstRows[bucket];
      this.firstRows[bucket] = row;
    }
  }

  /** Ascending. */
  rowsNamed(name: string): number[] {
    const rows: number[] = [];
    for (let row = this.firstRows[this.bucketOf(Buffer.from(name), 0)]; row !== NO_ROW; row = this.nextRows[row])
      if (cString(this.names, this.keys[row]) === name) rows.push(row);
    return rows;
  }

  private bucketOf(bytes: Uint8Array, start: number): number {
    const end = Math.min(start + HASHED_BYTES, bytes.length);
    let hash = 0;
    for (let at = start; at < end && bytes[at] !== 0; at++) hash = Math.imul(hash ^ bytes[at], FNV_PRIME);
    return hash & (this.firstRows.length - 1);
  }
}
