import { rankingOf } from "./ranking.js";
import type { SymbolRows } from "./symbol-rows.js";

/** All that a symbol table holds, as arrays that workers can share. */
export interface SymbolColumns
  extends Pick<SymbolRows, "starts" | "sizes" | "bindings" | "kinds" | "units" | "nameKeys" | "names"> {
  /** For each list, the row after its last. */
  readonly listEnds: readonly number[];
  /** This and the next two are a `Ranking`. */
  readonly order: Uint32Array;
  readonly rankedStarts: Float64Array;
  readonly enclosing: Int32Array;
  /** By row: where among the shared tables a worker has left the demangled name, or 0. */
  readonly shownNames: Int32Array;
}

/** Joins lists. An earlier one wins over a later one between names that are equally good. */
export function columnsOf(lists: readonly SymbolRows[]): SymbolColumns {
  const listEnds: number[] = [];
  for (const list of lists) listEnds.push((listEnds.at(-1) ?? 0) + list.count);
  const count = listEnds.at(-1) ?? 0;
  const joined = <Column extends Float64Array | Uint32Array | Uint8Array>(
    Type: new (length: number) => Column,
    columnOf: (list: SymbolRows) => Column,
  ): Column => {
    if (lists.length === 1) return columnOf(lists[0]).subarray(0, count) as Column;
    const all = new Type(count);
    for (const [at, list] of lists.entries())
      all.set(columnOf(list).subarray(0, list.count), listEnds[at] - list.count);
    return all;
  };
  const starts = joined<Float64Array>(Float64Array, (list) => list.starts);
  const sizes = joined<Float64Array>(Float64Array, (list) => list.sizes);
  const nameKeys = joined<Uint32Array>(Uint32Array, (list) => list.nameKeys);
  const { order, starts: rankedStarts, enclosing } = rankingOf(starts, sizes);
  return {
    starts,
    sizes,
    bindings: joined<Uint8Array>(Uint8Array, (list) => list.bindings),
    kinds: joined<Uint8Array>(Uint8Array, (list) => list.kinds),
    units: joined<Uint32Array>(Uint32Array, (list) => list.units),
    nameKeys,
    names: lists.length === 1 ? lists[0].names : joinNames(lists, nameKeys),
    listEnds,
    order,
    rankedStarts,
    enclosing,
    shownNames: new Int32Array(count),
  };
}

/** Moves the keys along with the names. Each list's names get a NUL after them, where its bad keys then point. */
function joinNames(lists: readonly SymbolRows[], nameKeys: Uint32Array): Uint8Array {
  const all = new Uint8Array(lists.reduce((size, { names }) => size + names.length + 1, 0));
  let [row, at] = [0, 0];
  for (const { names, count } of lists) {
    all.set(names, at);
    for (const end = row + count; row < end; row++) nameKeys[row] = at + Math.min(nameKeys[row], names.length);
    at += names.length + 1;
  }
  return all;
}
