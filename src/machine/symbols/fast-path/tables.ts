import type { Arena } from "../../../../decoder/arena.js";
import type { Column } from "../../../../decoder/columns.js";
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
/** A symbol of 24 bytes becomes 25 in the columns, and the placements of all sections take at most 2 MB. */
const SCRATCH_BYTES = 64 * MAX_SYMBOLS + (1 << 21);

/** Runs the loops over all symbols of a file, which JavaScript would run once, and so before they are compiled. */
export class SymbolKernel {
  private readonly scratch: Uint8Array;
  private used = 0;
  #kernel: Kernel | undefined;

  /** It takes lasting memory, of which only what is used counts. */
  constructor(private readonly arena: Arena) {
    this.scratch = arena.allocateLasting(SCRATCH_BYTES);
  }

  /** Fills empty `rows` from a table of as many symbols as they have room for, unless JavaScript must. */
  scan(table: Uint8Array, is64: boolean, placements: Float64Array, rows: SymbolRows): boolean {
    const kernel = this.start(rows.starts.length);
    if (!kernel) return false;
    const columns = [rows.starts, rows.sizes, rows.bindings, rows.units, rows.nameKeys];
    const addresses = columns.map((column) => this.reserve(column.byteLength));
    const [starts, sizes, bindings, units, nameKeys] = addresses;
    const start = this.copyIn(table);
    const sections = [this.copyIn(placements), placements.length / Placement.Reals] as const;
    rows.count = kernel.scan(start, start + table.length, is64, ...sections, starts, sizes, bindings, units, nameKeys);
    for (const [index, column] of columns.entries()) this.copyOut(addresses[index], column);
    return true;
  }

  /** Undefined if JavaScript must do it. */
  rank(starts: Float64Array, sizes: Float64Array): Ranking | undefined {
    const count = starts.length;
    const kernel = this.start(count);
    if (!kernel) return undefined;
    const [order, ranked, enclosing] = [4, 8, 4].map((width) => this.reserve(width * count));
    kernel.rank(this.copyIn(starts), this.copyIn(sizes), count, order, ranked, enclosing, this.reserve(4 * RADIX));
    return {
      order: this.copyOut(order, new Uint32Array(count)),
      starts: this.copyOut(ranked, new Float64Array(count)),
      enclosing: this.copyOut(enclosing, new Int32Array(count)),
    };
  }

  private start(symbolCount: number): Kernel | undefined {
    if (symbolCount > MAX_SYMBOLS) return undefined;
    this.used = 0;
    this.#kernel ??= this.arena.instantiate<Kernel>(bytes);
    return this.#kernel;
  }

  private reserve(size: number): number {
    const address = this.scratch.byteOffset + this.used;
    this.used += 8 * Math.ceil(size / 8);
    return address;
  }

  private copyIn(column: Column): number {
    this.scratch.set(bytesOf(column), this.used);
    return this.reserve(column.byteLength);
  }

  private copyOut<T extends Column>(address: number, column: T): T {
    bytesOf(column).set(new Uint8Array(this.scratch.buffer, address, column.byteLength));
    return column;
  }
}

function bytesOf({ buffer, byteOffset, byteLength }: Column): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}
