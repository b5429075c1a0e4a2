// Sums calls by function, in memory that does not grow with the number of calls: each window on its own, and then all.

import { grown } from "../../decoder/memory/columns.js";
import { CallFlag } from "./call-event-kinds.js";
import type { CalledFunction } from "./call-events.js";
import { Histograms } from "./histograms.js";
import type { CallListener } from "./listener.js";
import { type CallStack, NO_NOTE, type OpenCall } from "./open-call.js";
import { type ColumnCopier, PairTable, type SavedPairs } from "./pair-index.js";
import type { PlainRange } from "./plain-calls.js";
import { type KeyedRows, type PackedRows, StackLedger } from "./stack-ledger.js";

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

/** What one window adds, by its own function ids. */
export interface WindowTotals {
  /** A row of `Sum`s for each function. */
  readonly sums: Float64Array;
  /** Saved `Histograms` of each function's whole calls. */
  readonly durations: Float64Array;
  /** A row of `Cover`s for the id of a stack and a function. */
  readonly covers: SavedPairs;
  /** The ids of the stacks that are over. */
  readonly retired: readonly number[];
}

const enum Sum {
  WholeCalls,
  PartialCalls,
  /** Those that go on a call that was counted before. */
  Continued,
  WholeTotal,
  Self,
  Untraced,
  Instructions,
  Total,
  Size,
}

/**
 * A function's total is the time that its calls cover, on each stack. A caller that is inferred late encloses calls that
 * earlier windows have counted, so a window can only say how that time grows: by `Added`, and to no less than `AtLeast`.
 */
const enum Cover {
  Added,
  AtLeast,
  /** How many of the calls that are open now have been counted here. */
  Open,
  Size,
}

export class WindowTotaller implements CallListener {
  private sums: Float64Array;
  private readonly durations: Histograms;
  private readonly covers: PairTable;
  /** For each function, one more than the id of the stack that it was last on, and their row of `covers`. */
  private lastCovers: Int32Array;
  private readonly retired: number[] = [];

  /** `functions` are the window's. It takes over the arrays of an `earlier` one, which must have ended. */
  constructor(
    private readonly functions: ArrayLike<unknown>,
    private readonly copy: ColumnCopier,
    private readonly send: (totals: WindowTotals) => void,
    earlier?: WindowTotaller,
  ) {
    this.sums = earlier?.sums ?? new Float64Array(256 * Sum.Size);
    this.durations = earlier?.durations ?? new Histograms();
    this.covers = earlier?.covers ?? new PairTable(Cover.Size);
    this.lastCovers = earlier?.lastCovers ?? new Int32Array(2 * 256);
  }

  close(call: OpenCall): void {
    const at = call.functionId * Sum.Size;
    if (at >= this.sums.length) this.sums = grown(this.sums, 2 * at);
    const { sums } = this;
    const isNew = (call.callFlags & CallFlag.Continued) === 0;
    sums[at + Sum.Instructions] += call.selfInstructions;
    sums[at + (!isNew ? Sum.Continued : call.isWhole ? Sum.WholeCalls : Sum.PartialCalls)]++;
    // Most calls fall between two ticks of a coarse clock. They need no look-up.
    if (call.total === 0 && call.note === NO_NOTE) return;
    sums[at + Sum.Self] += call.self;
    sums[at + Sum.Untraced] += call.untraced;
    this.cover(call);
    if (!isNew || !call.isWhole) return;
    sums[at + Sum.WholeTotal] += call.total;
    this.durations.add(call.functionId, call.total);
  }

  closePlain({ calls, from, to, caller }: PlainRange): void {
    const { functionId, total, self, selfInstructions, recursion } = calls;
    const { functions, covers, durations } = this;
    if (functions.length * Sum.Size > this.sums.length) this.sums = grown(this.sums, 2 * functions.length * Sum.Size);
    const { sums } = this;
    this.countOpen(caller);
    for (let call = from; call < to; call++) {
      const id = functionId[call];
      const at = id * Sum.Size;
      sums[at + Sum.WholeCalls]++;
      sums[at + Sum.Instructions] += selfInstructions[call];
      if (total[call] === 0) continue;
      sums[at + Sum.Self] += self[call];
      sums[at + Sum.WholeTotal] += total[call];
      durations.add(id, total[call]);
      const row = this.coverRowOf(caller.stack, id);
      const { amounts } = covers;
      if (recursion[call] > 0 || amounts[row + Cover.Open] > 0) continue;
      amounts[row + Cover.Added] += total[call];
      amounts[row + Cover.AtLeast] += total[call];
    }
  }

  retire(stack: CallStack): void {
    this.retired.push(stack.id);
  }

  endWindow(): void {
    const { durations, covers, retired, copy } = this;
    const sums = copy(this.sums.subarray(0, this.functions.length * Sum.Size));
    this.send({ sums, durations: copy(durations.save()), covers: covers.save(copy), retired });
    this.sums.fill(0, 0, sums.length);
    this.lastCovers.fill(0);
    durations.clear();
    covers.clear();
  }

  /** A call inside another of the same function covers nothing new. */
  private cover(call: OpenCall): void {
    this.countOpen(call);
    const { amounts } = this.covers;
    const { note: at, total } = call;
    if (--amounts[at + Cover.Open] > 0) return;
    if (call.isLate) amounts[at + Cover.AtLeast] = Math.max(amounts[at + Cover.AtLeast], total);
    else {
      amounts[at + Cover.Added] += total;
      amounts[at + Cover.AtLeast] += total;
    }
  }

  /** Counts a call and its callers among those that are open, as far as that is still to do. */
  private countOpen(call: OpenCall): void {
    for (let open = call; open.depth >= 0 && open.note === NO_NOTE; open = open.below) {
      open.note = this.coverRowOf(open.stack, open.functionId);
      this.covers.amounts[open.note + Cover.Open]++;
    }
  }

  private coverRowOf(stack: CallStack, functionId: number): number {
    const at = 2 * functionId;
    if (at >= this.lastCovers.length) this.lastCovers = grown(this.lastCovers, 2 * at);
    const { lastCovers } = this;
    if (lastCovers[at] !== stack.id + 1) {
      lastCovers[at] = stack.id + 1;
      lastCovers[at + 1] = this.covers.rowOf(stack.id, functionId);
    }
    return lastCovers[at + 1];
  }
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
