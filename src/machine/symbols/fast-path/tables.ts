import { Arena } from "../../../../decoder/arena.js";
import { filled } from "../../../../decoder/columns.js";
import { Placement } from "../../elf/symbol-layout.js";
import type { SymbolRows } from "../symbol-rows.js";
import { bytes } from "./tables.wasm.js";

/** The exports of tables.as.ts. */
interface Kernel {
  scan(
    table: number,
    end: number,
    is64: boolean,
    placements: number,
    sectionCount: number,
    ...columns: [starts: number, sizes: number, bindings: number, units: number, nameKeys: number]
  ): number;
  rank(
    starts: number,
    sizes: number,
    count: number,
    ...columns: [order: number, ranked: number, enclosing: number, counters: number]
  ): void;
}

/** Symbols in the order of their starts. An index into this is a rank. */
export interface Ranking {
  /** The rows. Those with equal starts keep their order. */
  readonly order: Uint32Array;
  readonly starts: Float64Array;
  /** For each rank, the nearest lower rank whose symbol reaches past this one's start, or -1. */
  readonly enclosing: Int32Array;
}

/** Longer loops get optimized in time, and the memory that they took here would stay taken. */
const MAX_SYMBOLS = 1 << 16;
const RADIX = 256;

let shared: SymbolKernel | null | undefined;

/** Runs the loops over all symbols of a file, which JavaScript would run once, and so before they are compiled. */
export class SymbolKernel {
  private constructor(
    private readonly kernel: Kernel,
    private readonly scratch: Arena,
  ) {}

  /** Undefined if JavaScript must do a table of this size. */
  static for(symbolCount: number): SymbolKernel | undefined {
    if (symbolCount > MAX_SYMBOLS) return undefined;
    if (shared === undefined) {
      const scratch = new Arena();
      const kernel = scratch.instantiate<Kernel>(bytes);
      shared = kernel ? new SymbolKernel(kernel, scratch) : null;
    }
    return shared ?? undefined;
  }

  /** Fills empty `rows` from a table of as many symbols as they have room for. */
  scan(table: Uint8Array, is64: boolean, placements: Float64Array, rows: SymbolRows): void {
    const { scratch } = this;
    const columns = [rows.starts, rows.sizes, rows.bindings, rows.units, rows.nameKeys];
    const copies = columns.map((column) => scratch.grown(column, column.length));
    const [starts, sizes, bindings, units, nameKeys] = copies.map((copy) => copy.byteOffset);
    const start = filled(scratch.allocate<Uint8Array>(Uint8Array, table.length), table).byteOffset;
    rows.count = this.kernel.scan(
      start,
      start + table.length,
      is64,
      scratch.grown(placements, placements.length).byteOffset,
      placements.length / Placement.Reals,
      starts,
      sizes,
      bindings,
      units,
      nameKeys,
    );
    for (const [index, column] of columns.entries()) column.set(copies[index]);
    scratch.clear();
  }

  rank(starts: Float64Array, sizes: Float64Array): Ranking {
    const { scratch } = this;
    const count = starts.length;
    const order = scratch.allocate<Uint32Array>(Uint32Array, count);
    const ranked = scratch.allocate<Float64Array>(Float64Array, count);
    const enclosing = scratch.allocate<Int32Array>(Int32Array, count);
    this.kernel.rank(
      scratch.grown(starts, count).byteOffset,
      scratch.grown(sizes, count).byteOffset,
      count,
      order.byteOffset,
      ranked.byteOffset,
      enclosing.byteOffset,
      scratch.allocate<Int32Array>(Int32Array, RADIX).byteOffset,
    );
    const ranking = { order: order.slice(), starts: ranked.slice(), enclosing: enclosing.slice() };
    scratch.clear();
    return ranking;
  }
}
