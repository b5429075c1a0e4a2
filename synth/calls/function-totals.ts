// Sums calls by function, in memory that does not grow with the number of calls: each window on its own, and then all.

import { grown } from "../../decoder/memory/columns.js";
import { CallFlag } from "./call-event-kinds.js";
import type { CalledFunction } from "./call-events.js";
import { Histograms } from "./histograms.js";
import type { CallListener } from "./listener.js";
import { type CallStack, NO_NOTE, type OpenCall } from "./open-call.js";
import { type ColumnCopier, PairTable, type SavedPairs } from "./pair-index.js";
import type { PlainRange } from "./plain-calls.js";
import { StackLedger } from "./stack-ledger.js";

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
  private sums = new Float64Array(256 * Sum.Size);
  private readonly durations = new Histograms();
  private readonly covers = new PairTable(Cover.Size);
  /** For each function, one more than the id of the stack that it was last on, and their row of `covers`. */
  private lastCovers = new Int32Array(512);
  private readonly retired: number[] = [];

  /** `functions` are the window's. */
  constructor(
    private readonly functions: ArrayLike<unknown>,
    private readonly copy: ColumnCopier,
    private readonly send: (totals: WindowTotals) => void,
  ) {}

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

/** The windows so far, which must come in order. */
export class FunctionTotals {
  private sums = new Float64Array(0);
  private readonly durations = new Histograms();
  /** For each stack that is not over, the time that each function has covered. */
  private readonly covered = new StackLedger(1);

  /** `functionIds` translates the window's. */
  add({ sums, durations, covers, retired }: WindowTotals, functionIds: ArrayLike<number>): void {
    for (let from = 0; from < sums.length; from += Sum.Size) {
      const to = functionIds[from / Sum.Size] * Sum.Size;
      if (to >= this.sums.length) this.sums = grown(this.sums, 2 * to + Sum.Size);
      for (let column = 0; column < Sum.Size; column++) this.sums[to + column] += sums[from + column];
    }
    this.durations.merge(durations, functionIds);
    this.addCovers(covers, functionIds);
    for (const stack of retired) this.covered.forget(stack);
  }

  /** Of each function that was called. */
  results(functions: readonly CalledFunction[]): (CalledFunction & FunctionTotal)[] {
    const results: (CalledFunction & FunctionTotal)[] = [];
    const percentiles = this.durations.percentiles();
    for (let functionId = 0; functionId * Sum.Size < this.sums.length; functionId++) {
      const at = functionId * Sum.Size;
      const { sums } = this;
      const whole = sums[at + Sum.WholeCalls];
      const partial = sums[at + Sum.PartialCalls];
      if (whole + partial + sums[at + Sum.Continued] === 0) continue;
      const percentile = (percent: number) => (whole === 0 ? null : percentiles(functionId, whole, percent));
      results.push({
        name: functions[functionId].name,
        file: functions[functionId].file,
        calls: whole + partial,
        partial,
        total: sums[at + Sum.Total],
        self: sums[at + Sum.Self],
        untraced: sums[at + Sum.Untraced],
        instructions: sums[at + Sum.Instructions],
        mean: whole === 0 ? null : sums[at + Sum.WholeTotal] / whole,
        p50: percentile(50),
        p99: percentile(99),
        max: percentile(100),
        ...(functions[functionId].srcline !== undefined && { inlined: true }),
      });
    }
    return results;
  }

  private addCovers({ first: stacks, second: functions, amounts }: SavedPairs, functionIds: ArrayLike<number>): void {
    const keys = functions.map((functionId) => functionIds[functionId]);
    const gains = new Float64Array(keys.length);
    for (let row = 0, at = 0; row < keys.length; row++, at += Cover.Size) {
      const added = amounts[at + Cover.Added];
      const atLeast = amounts[at + Cover.AtLeast];
      gains[row] = atLeast > added ? Math.max(added, atLeast - this.coveredBy(stacks[row], keys[row])) : added;
      if (gains[row] > 0) this.sums[keys[row] * Sum.Size + Sum.Total] += gains[row];
    }
    this.covered.add(stacks, { keys, amounts: gains });
  }

  private coveredBy(stack: number, functionId: number): number {
    const covered = this.covered.of(stack);
    return covered?.amounts[covered.keys.indexOf(functionId)] ?? 0;
  }
}
