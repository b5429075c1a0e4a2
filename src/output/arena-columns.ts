import type { Arena } from "../../decoder/arena.js";
import { MAX_BATCH_LENGTH, type SampleBatch } from "../../synth/sample-batch.js";
import { Column } from "./column-addresses.js";

const NAMES = ["event", "context", "flags", "ip", "addr", "time", "period"] as const;
const PLACES = [Column.Event, Column.Context, Column.Flags, Column.Source, Column.Target, Column.Time, Column.Period];

/** A copy of a batch's columns where WebAssembly can read them. */
export class ArenaColumns {
  private readonly copies: (Int32Array | Float64Array)[];

  /** Puts the address of each `Column` in `words`. */
  constructor(arena: Arena, words: Int32Array) {
    this.copies = NAMES.map((name, index) => {
      const copy = arena.grown(
        name === "time" || name === "period" ? new Float64Array() : new Int32Array(),
        MAX_BATCH_LENGTH,
      );
      words[PLACES[index]] = copy.byteOffset;
      return copy;
    });
  }

  load(batch: SampleBatch): void {
    for (const [index, name] of NAMES.entries()) this.copies[index].set(batch[name].subarray(0, batch.length));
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
