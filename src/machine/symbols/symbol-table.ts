import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { cached } from "../../../decoder/memory/cached.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import { alignUp, asBuffer, cString } from "../../perf-data/layout.js";
import { SharedTables } from "../shared-tables.js";
import { isOcamlMarker } from "./markers.js";
import { NameIndex } from "./name-index.js";
import type { SymbolColumns } from "./symbol-columns.js";
import { Binding, SymbolKind } from "./symbol-rows.js";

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
  /** Whether other symbols have the same start. */
  readonly hasAliases: boolean;
  /** Its number, counted through all lists of the table. */
  readonly row: number;
}

interface SymbolRange extends OffsetRange {
  readonly symbols: readonly TableSymbol[];
}

export const PAGE_SIZE = 4096;
/** Bounds the work on a table whose symbols all overlap. */
const MAX_NESTING = 16;
const MAX_KEPT_SYMBOLS = 1 << 14;

/**
 * Symbols by position, from any source. Building its columns is one sort; names, ends and the choice among aliases are
 * worked out only for the positions that are asked for. A rank is a place in the order of the starts.
 */
export class SymbolTable {
  private readonly names: Buffer;
  /** By rank. */
  private readonly symbols = new Map<number, TableSymbol>();
  /** The best of several aliases, by the rank of the first. */
  private readonly chosen = new Map<number, TableSymbol>();
  /** Questions come function by function. */
  private latest: SymbolRange = { from: 0, to: 0, symbols: [] };
  private index: NameIndex | undefined;

  constructor(
    readonly columns: SymbolColumns,
    private readonly show: (rawName: string) => string = (rawName) => rawName,
    private readonly shared = new SharedTables(),
  ) {
    this.names = asBuffer(columns.names);
  }

  /** The innermost symbol that holds a position. */
  at(position: number): TableSymbol | undefined {
    return this.sameAround(position).symbols[0];
  }

  /** The positions around one that the same symbols hold, and those symbols: one for each start, innermost first. */
  sameAround(position: number): SymbolRange {
    if (!(position >= this.latest.from && position < this.latest.to)) this.latest = this.findRange(position);
    return this.latest;
  }

  /** Every symbol that starts at a position. */
  aliasesAt(start: number): TableSymbol[] {
    return this.startingIn(start, start + 1);
  }

  startingIn(from: number, to: number): TableSymbol[] {
    const found: TableSymbol[] = [];
    for (let rank = this.rankAfter(from - 1); this.columns.rankedStarts[rank] < to; rank++)
      found.push(this.symbolOf(rank));
    return found;
  }

  /** The best name among the symbols that start at a position and pass a test. */
  bestAt(start: number, accepts: (symbol: TableSymbol) => boolean): TableSymbol | undefined {
    let best = -1;
    for (let rank = this.rankAfter(start - 1); this.columns.rankedStarts[rank] === start; rank++)
      if (accepts(this.symbolOf(rank)) && (best < 0 || this.outranks(rank, best))) best = rank;
    return best < 0 ? undefined : this.symbolOf(best);
  }

  indirectFunctions(): TableSymbol[] {
    const { kinds } = this.columns;
    const found: TableSymbol[] = [];
    for (let row = kinds.indexOf(SymbolKind.Indirect); row >= 0; row = kinds.indexOf(SymbolKind.Indirect, row + 1))
      found.push(this.symbolInRow(row));
    return found;
  }

  /** The symbols with this name, aliases included, one for each start. It may be raw or as shown, with any version. */
  named(name: string): TableSymbol[] {
    const exact = this.rowsNamed(name).map((row) => this.symbolInRow(row));
    const found = exact.length > 0 ? exact : this.withShownName(name);
    return [...new Map(found.map((symbol) => [symbol.start, symbol])).values()];
  }

  /** The symbol that a raw name means in the source file of another symbol. */
  resolve(rawName: string, from: TableSymbol): TableSymbol | undefined {
    const rows = this.rowsNamed(rawName);
    const inUnit = (unit: number) => rows.find((row) => this.unitOf(row) === unit);
    const found = inUnit(this.unitOf(from.row)) ?? inUnit(0) ?? rows.at(-1);
    return found === undefined ? undefined : this.at(this.columns.starts[found]);
  }

  /** The name of every row, as it is shown. */
  *shownNames(): Generator<string> {
    for (const key of this.columns.nameKeys) yield this.show(cString(this.names, key));
  }

  /**
   * Whether the symbol at one rank is a better name than an alias at a lower rank. These are perf's preferences: one
   * with an extent, then the stronger binding, then fewer leading underscores, then the longer name.
   */
  outranks(rank: number, rivalRank: number): boolean {
    const { order, bindings } = this.columns;
    const lead =
      Number(this.hasExtent(rank)) - Number(this.hasExtent(rivalRank)) ||
      bindings[order[rank]] - bindings[order[rivalRank]];
    if (lead !== 0) return lead > 0;
    const rawName = this.rawNameOf(order[rank]);
    const rawRival = this.rawNameOf(order[rivalRank]);
    if (rawName === rawRival) return false;
    const name = this.shownNameOf(order[rank], rawName);
    const rivalName = this.shownNameOf(order[rivalRank], rawRival);
    const nameLead = leadingUnderscores(rivalName) - leadingUnderscores(name) || name.length - rivalName.length;
    return nameLead === 0 ? rivalName.startsWith("SyS") || rivalName.startsWith("compat_SyS") : nameLead > 0;
  }

  private rowsNamed(rawName: string): number[] {
    this.index ??= new NameIndex(this.names, this.columns.nameKeys);
    return this.index.rowsNamed(rawName);
  }

  private withShownName(name: string): TableSymbol[] {
    // An identifier stands in a mangled name letter for letter, which spares demangling the rest.
    const identifier = /(?:^|[:.])(?!basic_|allocator)(\w+)$/.exec(name)?.[1] ?? "";
    const found: TableSymbol[] = [];
    this.columns.order.forEach((row, rank) => {
      const rawName = this.rawNameOf(row);
      const shown = rawName.includes(identifier) ? this.show(rawName) : undefined;
      if (shown === name || shown?.startsWith(`${name}@`)) found.push(this.symbolOf(rank));
    });
    return found;
  }

  private findRange(position: number): SymbolRange {
    const { rankedStarts, enclosing } = this.columns;
    const symbols: TableSymbol[] = [];
    let rank = this.rankAfter(position) - 1;
    let from = rank < 0 ? Number.NEGATIVE_INFINITY : rankedStarts[rank];
    let to = rank + 1 < rankedStarts.length ? rankedStarts[rank + 1] : Number.POSITIVE_INFINITY;
    for (let depth = 0; rank >= 0 && depth < MAX_NESTING; depth++) {
      const start = rankedStarts[rank];
      const hasAliases = this.hasAliases(rank);
      const first = hasAliases ? this.rankAfter(start - 1) : rank;
      const end = hasAliases ? this.choose(first).end : this.endOf(rank);
      // The code after a symbol's end, which is most of a stripped program, costs no name.
      if (position < end) {
        symbols.push(hasAliases ? this.choose(first) : this.symbolOf(rank));
        to = Math.min(to, end);
      } else from = Math.max(from, end);
      rank = enclosing[first];
    }
    return { from, to, symbols };
  }

  private choose(firstRank: number): TableSymbol {
    const start = this.columns.rankedStarts[firstRank];
    const best = () => this.bestAt(start, (alias) => !isOcamlMarker(alias.rawName)) ?? this.symbolOf(firstRank);
    return cached(this.chosen, firstRank, best, MAX_KEPT_SYMBOLS);
  }

  private symbolOf(rank: number): TableSymbol {
    return cached(this.symbols, rank, () => this.describe(rank), MAX_KEPT_SYMBOLS);
  }

  private describe(rank: number): TableSymbol {
    const { order, starts, sizes, kinds } = this.columns;
    const row = order[rank];
    const rawName = this.rawNameOf(row);
    return {
      name: this.shownNameOf(row, rawName),
      start: starts[row],
      end: this.endOf(rank),
      rawName,
      isSized: sizes[row] > 0,
      isIndirect: kinds[row] === SymbolKind.Indirect,
      hasAliases: this.hasAliases(rank),
      row,
    };
  }

  private symbolInRow(row: number): TableSymbol {
    const { order, starts } = this.columns;
    return this.symbolOf(order.indexOf(row, this.rankAfter(starts[row] - 1)));
  }

  private hasAliases(rank: number): boolean {
    const { rankedStarts } = this.columns;
    const start = rankedStarts[rank];
    return (
      (rank > 0 && rankedStarts[rank - 1] === start) ||
      (rank + 1 < rankedStarts.length && rankedStarts[rank + 1] === start)
    );
  }

  /** Of the aliases without a size, only the last in its list is taken to run on to the next symbol. */
  private hasExtent(rank: number): boolean {
    const { order, starts, sizes, listEnds } = this.columns;
    const row = order[rank];
    if (sizes[row] > 0 || rank + 1 === order.length) return true;
    const next = order[rank + 1];
    return starts[next] !== starts[row] || countUpTo(listEnds, next) !== countUpTo(listEnds, row);
  }

  private endOf(rank: number): number {
    const { order, rankedStarts, sizes } = this.columns;
    const start = rankedStarts[rank];
    if (sizes[order[rank]] > 0) return start + sizes[order[rank]];
    const next = this.rankAfter(start);
    return next < order.length ? rankedStarts[next] : endOfLastSymbol(start);
  }

  private rankAfter(position: number): number {
    return countUpTo(this.columns.rankedStarts, position);
  }

  private rawNameOf(row: number): string {
    return cString(this.names, this.columns.nameKeys[row]);
  }

  /** Whichever worker first meets a name demangles it for all. */
  private shownNameOf(row: number, rawName: string): string {
    const { shownNames } = this.columns;
    const known = Atomics.load(shownNames, row);
    if (known !== 0) return this.shared.textAt(known);
    const name = this.show(rawName);
    if (name !== rawName) Atomics.store(shownNames, row, this.shared.addText(name));
    return name;
  }

  private unitOf(row: number): number {
    return this.columns.bindings[row] === Binding.Local ? this.columns.units[row] : 0;
  }
}

/** Where a symbol is taken to end that has no size and none after it: with the page after its own, as in perf. */
export function endOfLastSymbol(start: number): number {
  return alignUp(start, PAGE_SIZE) + PAGE_SIZE;
}

function leadingUnderscores(name: string): number {
  let count = 0;
  while (name[count] === "_") count++;
  return count;
}
