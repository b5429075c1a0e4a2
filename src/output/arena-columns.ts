import type { Arena } from "../../decoder/arena.js";
import type { SampleBatch } from "../../synth/sample-batch.js";
import { Column } from "./column-offsets.js";

const WORD_COLUMNS = [
  ["event", Column.Event],
  ["context", Column.Context],
  ["flags", Column.Flags],
  ["ip", Column.Source],
  ["addr", Column.Target],
] as const;

/** A copy of a batch's columns where an encoder's WebAssembly can read them. */
export class ArenaColumns {
  readonly address: number;
  private readonly words: Int32Array;
  private readonly reals: Float64Array;

  constructor(arena: Arena) {
    this.reals = arena.allocate<Float64Array>(Float64Array, Column.End / 8);
    this.address = this.reals.byteOffset;
    this.words = new Int32Array(this.reals.buffer, this.address, Column.End / 4);
  }

  load(batch: SampleBatch): void {
    const { length } = batch;
    for (const [name, offset] of WORD_COLUMNS) this.words.set(batch[name].subarray(0, length), offset / 4);
    this.reals.set(batch.time.subarray(0, length), Column.Time / 8);
    this.reals.set(batch.period.subarray(0, length), Column.Period / 8);
  }
}

/** Makes a table at least `length` long, and keeps its address in `words[address]`. */
export function covering(
  table: Int32Array,
  length: number,
  arena: Arena,
  words: Int32Array,
  address: number,
): Int32Array {
  if (length <= table.length) return table;
  const larger = arena.grown(table, 2 * length);
  words[address] = larger.byteOffset;
  return larger;
}
