// Adds up what window-totals.ts gives for each window, in memory that does not grow with the number of calls.

import type { CalledFunction } from "./call-events.js";
import { Histograms } from "./histograms.js";
import type { SavedPairs } from "./pair-index.js";
import { type KeyedRows, type PackedRows, StackLedger } from "./stack-ledger.js";
import { Cover, Sum, type WindowTotals } from "./window-totals.js";

export interface FunctionTotal {
  /** Set in the row for a function's inlined copies. They have no calls. */
  readonly inlined?: true;
  readonly calls: number;
  /** How many of the calls were seen only in part. They add to the sums, but not to `mean`, `p50`, `p99` or `max`. */
  readonly partial: number;
  /** With its callees and untraced time. A call inside another of the same function is not counted again. */
  readonly total: number;
  /** The traced time outside its callees. */
  readonly self: number;
  /** The rest of the time outside its callees: off the processor, in untraced code, or on another stack. */
  readonly untraced: number;
  /** Outside its callees. */
  readonly instructions: number;
  /** Null if no call was seen whole. */
  readonly mean: number | null;
  /** The duration of a real call, less than 1% above the true percentile. */
  readonly p50: number | null;
  readonly p99: number | null;
  readonly max: number | null;
}

const PAGE_FUNCTIONS = 4096;

/** The windows so far, which must come in order. */
export class FunctionTotals {
  /** A row of `Sum`s for each function. One array would leave as much again to the collector as it grew. */
  private readonly pages: Float64Array[] = [];
  private readonly durations = new Histograms();
  /** For each stack that is not over, the time that each function has covered. */
  private readonly covered = new StackLedger(1);

  /** `functionIds` translates the window's. */
  add({ sums, durations, covers, retired }: WindowTotals, functionIds: ArrayLike<number>): void {
    for (let from = 0; from < sums.length; from += Sum.Size) {
      const functionId = functionIds[from / Sum.Size];
      const page = this.pageOf(functionId);
      const to = placeOf(functionId);
      for (let column = 0; column < Sum.Size; column++) page[to + column] += sums[from + column];
    }
    this.durations.merge(durations, functionIds);
    this.addCovers(covers, functionIds);
    for (const stack of retired) this.covered.forget(stack);
  }

  /** For when all windows are in. Gives a function's sums each time that it is asked, or undefined if it has none. */
  results(functions: readonly CalledFunction[]): (functionId: number) => (CalledFunction & FunctionTotal) | undefined {
    const percentiles = this.durations.percentiles();
    return (functionId) => {
      const sums = this.pageOf(functionId);
      const at = placeOf(functionId);
      const whole = sums[at + Sum.WholeCalls];
      const partial = sums[at + Sum.PartialCalls];
      if (whole + partial + sums[at + Sum.Continued] === 0) return undefined;
      const { name, file, srcline } = functions[functionId];
      const total = {
        name,
        file,
        calls: whole + partial,
        partial,
        total: sums[at + Sum.Total],
        self: sums[at + Sum.Self],
        untraced: sums[at + Sum.Untraced],
        instructions: sums[at + Sum.Instructions],
        mean: whole === 0 ? null : sums[at + Sum.WholeTotal] / whole,
        p50: whole === 0 ? null : percentiles(functionId, whole, 50),
        p99: whole === 0 ? null : percentiles(functionId, whole, 99),
        max: whole === 0 ? null : percentiles(functionId, whole, 100),
      };
      return srcline === undefined ? total : { ...total, inlined: true };
    };
  }

  private addCovers({ first: stacks, second: functions, amounts }: SavedPairs, functionIds: ArrayLike<number>): void {
    const keys = new Int32Array(stacks.length);
    const gains = new Float64Array(stacks.length);
    const coveredBefore = this.coveredSoFar();
    for (let row = 0, at = 0; row < stacks.length; row++, at += Cover.Size) {
      const functionId = functionIds[functions[row]];
      const added = amounts[at + Cover.Added];
      const atLeast = amounts[at + Cover.AtLeast];
      keys[row] = functionId;
      gains[row] = atLeast > added ? Math.max(added, atLeast - coveredBefore(stacks[row], functionId)) : added;
      this.pageOf(functionId)[placeOf(functionId) + Sum.Total] += gains[row];
    }
    this.covered.add(stacks, { keys, amounts: gains });
  }

  /** Gives the time that a function has covered on a stack. It is asked for several callers of one stack in a row. */
  private coveredSoFar(): (stack: number, functionId: number) => number {
    let latest: { rows: PackedRows; sums: KeyedRows } | undefined;
    return (stack, functionId) => {
      const rows = this.covered.of(stack);
      if (!rows) return 0;
      if (latest?.rows !== rows) latest = { rows, sums: this.covered.unpack(rows) };
      return latest.sums.amounts[latest.sums.keys.indexOf(functionId)] ?? 0;
    };
  }

  private pageOf(functionId: number): Float64Array {
    const page = Math.floor(functionId / PAGE_FUNCTIONS);
    while (this.pages.length <= page) this.pages.push(new Float64Array(PAGE_FUNCTIONS * Sum.Size));
    return this.pages[page];
  }
}

/** Where a function's row starts in its page. */
function placeOf(functionId: number): number {
  return (functionId % PAGE_FUNCTIONS) * Sum.Size;
}
