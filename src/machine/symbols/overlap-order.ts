import { RedBlackTree } from "./red-black-tree.js";
import type { SymbolTable, TableSymbol } from "./symbol-table.js";

/** Equal-sized entries, one after another. */
export interface EntryRun {
  readonly start: number;
  readonly count: number;
  readonly entrySize: number;
}

/**
 * Decides among overlapping symbols as perf does, so that both print the same name. Overlaps are common: `_init` has no
 * size and so runs over the PLT, and labels lie inside functions. perf follows no rule there. It prints the first match
 * on the way down a red-black tree, so its choice can only be had from a tree with the same history.
 */
export class OverlapOrder {
  private readonly starts: Float64Array;
  private readonly tree: RedBlackTree;

  /** `plt` stands for the symbols that perf adds last. */
  constructor(
    private readonly table: SymbolTable,
    private readonly plt: EntryRun,
  ) {
    const rowCount = table.columns.starts.length;
    this.starts = new Float64Array(rowCount + plt.count);
    this.starts.set(table.columns.starts);
    for (let i = 0; i < plt.count; i++) this.starts[rowCount + i] = plt.start + i * plt.entrySize;
    this.tree = new RedBlackTree(this.starts);
    const isRemoved = new Uint8Array(rowCount);
    let item = 0;
    for (const listEnd of table.columns.listEnds) {
      while (item < listEnd) this.tree.insert(item++);
      this.removeAliases(listEnd, isRemoved);
    }
    while (item < this.starts.length) this.tree.insert(item++);
  }

  /** Which of the symbols that hold a position perf prints; undefined if it prints a PLT entry or nothing. */
  pick(position: number, candidates: readonly TableSymbol[]): TableSymbol | undefined {
    for (const item of this.tree.pathTo(position)) {
      const start = this.starts[item];
      if (item < this.table.columns.starts.length) {
        const match = candidates.find((symbol) => symbol.start === start);
        if (match) return match;
      } else if (position >= start && position < start + this.plt.entrySize) {
        break;
      }
    }
    return undefined;
  }

  private removeAliases(rowCount: number, isRemoved: Uint8Array): void {
    const { order, starts } = this.table.columns;
    let best = -1;
    for (let rank = 0; rank < order.length; rank++) {
      if (order[rank] >= rowCount || isRemoved[order[rank]]) continue;
      if (best < 0 || starts[order[best]] !== starts[order[rank]]) {
        best = rank;
        continue;
      }
      const wins = this.table.outranks(rank, best);
      const loser = order[wins ? best : rank];
      if (wins) best = rank;
      this.tree.remove(loser);
      isRemoved[loser] = 1;
    }
  }
}
