import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import { isOcamlMarker } from "./markers.js";
import { rankingOf } from "./ranking.js";
import { Binding, SymbolKind, type SymbolRows } from "./symbol-rows.js";

export interface TableSymbol {
  /** The name as it is shown. */
  readonly name: string;
  readonly start: number;
  readonly end: number;
  /** The name as the source has it. */
  readonly rawName: string;
  /** False where `end` is a guess: the start of the next symbol. */
  readonly isSized: boolean;
  readonly isIndirect: boolean;
  /** Its number, counted through all lists of the table. */
  readonly row: number;
}

interface SymbolRange extends OffsetRange {
  readonly symbols: readonly TableSymbol[];
}

const PAGE_SIZE = 4096;
/** Bounds the work on a table whose symbols all overlap. */
const MAX_NESTING = 16;

/**
 * Symbols by position, from any source. Building it is one sort; names, ends and the choice among aliases are worked
 * out only for the positions that are asked for.
 */
export class SymbolTable {
  /** By row. */
  readonly starts: Float64Array;
  /** This, `rankedStarts` and `enclosing` are a `Ranking`. */
  readonly order: Uint32Array;
  /** For each list, the row after its last. */
  readonly listEnds: readonly number[];
  private readonly sizes: Float64Array;
  private readonly rankedStarts: Float64Array;
  private readonly enclosing: Int32Array;
  private readonly chosen = new Map<number, TableSymbol>();
  /** Questions come function by function. */
  private latest: SymbolRange = { from: 0, to: 0, symbols: [] };
  private rowsByRawName: Map<string, number[]> | undefined;

  /** An earlier list wins over a later one between names that are equally good. */
  constructor(
    private readonly lists: readonly SymbolRows[],
    private readonly show: (rawName: string) => string = (rawName) => rawName,
  ) {
    let count = 0;
    this.listEnds = lists.map((list) => {
      count += list.count;
      return count;
    });
    this.starts = joined(lists.map((list) => list.starts.subarray(0, list.count)));
    this.sizes = joined(lists.map((list) => list.sizes.subarray(0, list.count)));
    const ranking = rankingOf(this.starts, this.sizes);
    ({ order: this.order, starts: this.rankedStarts, enclosing: this.enclosing } = ranking);
  }

  /** The innermost symbol that holds a position. */
  at(position: number): TableSymbol | undefined {
    return this.allAt(position)[0];
  }

  /** The symbols that hold a position, one for each start, innermost first. */
  allAt(position: number): readonly TableSymbol[] {
    return this.sameAround(position).symbols;
  }

  /** The positions around one that the same symbols hold. */
  sameAround(position: number): SymbolRange {
    if (!(position >= this.latest.from && position < this.latest.to)) this.latest = this.findRange(position);
    return this.latest;
  }

  /** Every symbol that starts at a position. */
  aliasesAt(start: number): TableSymbol[] {
    return Array.from(this.order.subarray(this.rankAfter(start - 1), this.rankAfter(start)), (row) =>
      this.symbolOf(row),
    );
  }

  /** The best name among the symbols that start at a position and pass a test. */
  bestAt(start: number, accepts: (symbol: TableSymbol) => boolean): TableSymbol | undefined {
    const rank = this.bestRank(this.rankAfter(start - 1), this.rankAfter(start), (row) => accepts(this.symbolOf(row)));
    return rank < 0 ? undefined : this.symbolOf(this.order[rank]);
  }

  indirectFunctions(): TableSymbol[] {
    const found: TableSymbol[] = [];
    this.lists.forEach(({ kinds, count }, list) => {
      for (let at = kinds.indexOf(SymbolKind.Indirect); at >= 0; at = kinds.indexOf(SymbolKind.Indirect, at + 1))
        found.push(this.symbolOf(this.listEnds[list] - count + at));
    });
    return found;
  }

  /** The symbols with this name, raw or as shown, aliases included; one for each start. */
  named(name: string): TableSymbol[] {
    // A plain identifier stands in its mangled form letter for letter, which spares demangling the rest.
    const isPlain = /^\w+$/.test(name);
    const found = new Map<number, TableSymbol>();
    for (const row of this.order) {
      const rawName = this.rawNameOf(row);
      if (isPlain && !rawName.includes(name)) continue;
      const names = [rawName, this.show(rawName)];
      if (names.some((it) => it === name || it.startsWith(`${name}@`))) found.set(this.starts[row], this.symbolOf(row));
    }
    return [...found.values()];
  }

  /** The symbol that a raw name means in the source file of another symbol. */
  resolve(rawName: string, from: TableSymbol): TableSymbol | undefined {
    this.rowsByRawName ??= this.indexRawNames();
    const rows = this.rowsByRawName.get(rawName) ?? [];
    const unit = this.unitOf(from.row);
    const row = rows.find((it) => this.unitOf(it) === unit) ?? rows.find((it) => this.unitOf(it) === 0) ?? rows.at(-1);
    return row === undefined ? undefined : this.at(this.starts[row]);
  }

  /**
   * Whether the symbol at one rank is a better name than an alias at a lower rank. These are perf's preferences: one
   * with an extent, then the stronger binding, then fewer leading underscores, then the longer name.
   */
  outranks(rank: number, rivalRank: number): boolean {
    const row = this.order[rank];
    const rival = this.order[rivalRank];
    const lead =
      Number(this.hasExtent(rank)) - Number(this.hasExtent(rivalRank)) || this.bindingOf(row) - this.bindingOf(rival);
    if (lead !== 0) return lead > 0;
    const rawName = this.rawNameOf(row);
    const rawRival = this.rawNameOf(rival);
    if (rawName === rawRival) return false;
    const name = this.show(rawName);
    const rivalName = this.show(rawRival);
    const nameLead = leadingUnderscores(rivalName) - leadingUnderscores(name) || name.length - rivalName.length;
    return nameLead === 0 ? rivalName.startsWith("SyS") || rivalName.startsWith("compat_SyS") : nameLead > 0;
  }

  private findRange(position: number): SymbolRange {
    const { rankedStarts } = this;
    const symbols: TableSymbol[] = [];
    let rank = this.rankAfter(position) - 1;
    let from = rank < 0 ? Number.NEGATIVE_INFINITY : rankedStarts[rank];
    let to = rank + 1 < rankedStarts.length ? rankedStarts[rank + 1] : Number.POSITIVE_INFINITY;
    for (let depth = 0; rank >= 0 && depth < MAX_NESTING; depth++) {
      const start = rankedStarts[rank];
      const first = rank > 0 && rankedStarts[rank - 1] === start ? this.rankAfter(start - 1) : rank;
      const symbol = this.chosen.get(start) ?? this.choose(first, this.rankAfter(start));
      if (position < symbol.end) {
        symbols.push(symbol);
        to = Math.min(to, symbol.end);
      } else from = Math.max(from, symbol.end);
      rank = this.enclosing[first];
    }
    return { from, to, symbols };
  }

  /** Of the aliases without a size, only the last in its list is taken to run on to the next symbol. */
  private hasExtent(rank: number): boolean {
    const row = this.order[rank];
    if (this.sizes[row] > 0 || rank + 1 === this.order.length) return true;
    const next = this.order[rank + 1];
    return this.starts[next] !== this.starts[row] || this.listIndexOf(next) !== this.listIndexOf(row);
  }

  private choose(firstRank: number, endRank: number): TableSymbol {
    const best = this.bestRank(firstRank, endRank, (row) => !isOcamlMarker(this.rawNameOf(row)));
    const symbol = this.symbolOf(this.order[Math.max(best, firstRank)]);
    this.chosen.set(symbol.start, symbol);
    return symbol;
  }

  /** -1 if no row passes the test. */
  private bestRank(firstRank: number, endRank: number, accepts: (row: number) => boolean): number {
    let best = -1;
    for (let rank = firstRank; rank < endRank; rank++)
      if (accepts(this.order[rank]) && (best < 0 || this.outranks(rank, best))) best = rank;
    return best;
  }

  private symbolOf(row: number): TableSymbol {
    const start = this.starts[row];
    const isSized = this.sizes[row] > 0;
    const rawName = this.rawNameOf(row);
    const end = isSized ? start + this.sizes[row] : this.guessEnd(start);
    const { list, index } = this.locate(row);
    const isIndirect = list.kinds[index] === SymbolKind.Indirect;
    return { name: this.show(rawName), start, end, rawName, isSized, isIndirect, row };
  }

  private guessEnd(start: number): number {
    const next = this.rankAfter(start);
    return next < this.order.length ? this.starts[this.order[next]] : (Math.ceil(start / PAGE_SIZE) + 1) * PAGE_SIZE;
  }

  private rankAfter(position: number): number {
    return countUpTo(this.rankedStarts, position);
  }

  private indexRawNames(): Map<string, number[]> {
    const index = new Map<string, number[]>();
    for (let row = 0; row < this.starts.length; row++) {
      const name = this.rawNameOf(row);
      const rows = index.get(name);
      if (rows) rows.push(row);
      else index.set(name, [row]);
    }
    return index;
  }

  private listIndexOf(row: number): number {
    let index = 0;
    while (row >= this.listEnds[index]) index++;
    return index;
  }

  private locate(row: number): { list: SymbolRows; index: number } {
    const listIndex = this.listIndexOf(row);
    const list = this.lists[listIndex];
    return { list, index: row - this.listEnds[listIndex] + list.count };
  }

  private rawNameOf(row: number): string {
    const { list, index } = this.locate(row);
    return list.nameOf(index);
  }

  private bindingOf(row: number): Binding {
    const { list, index } = this.locate(row);
    return list.bindings[index];
  }

  private unitOf(row: number): number {
    const { list, index } = this.locate(row);
    return list.bindings[index] === Binding.Local ? list.units[index] : 0;
  }
}

function joined(columns: readonly Float64Array[]): Float64Array {
  if (columns.length === 1) return columns[0];
  const all = new Float64Array(columns.reduce((length, column) => length + column.length, 0));
  let at = 0;
  for (const column of columns) {
    all.set(column, at);
    at += column.length;
  }
  return all;
}

function leadingUnderscores(name: string): number {
  let count = 0;
  while (name[count] === "_") count++;
  return count;
}
