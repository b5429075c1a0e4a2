// Sums the calls of one window by function, in a worker. function-totals.ts adds the windows up.

import { grown } from "../../decoder/memory/columns.js";
import { CallFlag } from "./call-event-kinds.js";
import { Histograms } from "./histograms.js";
import type { CallListener } from "./listener.js";
import { type CallStack, NO_NOTE, type OpenCall } from "./open-call.js";
import { type ColumnCopier, PairTable, type SavedPairs } from "./pair-index.js";
import type { PlainRange } from "./plain-calls.js";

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

export const enum Sum {
  /** Those whose entry and exit were both seen. */
  WholeCalls,
  PartialCalls,
  /** Those that go on a call that was counted before. */
  Continued,
  /** The durations of the whole calls, for their mean. */
  WholeTotal,
  Self,
  Untraced,
  Instructions,
  /** A window leaves it 0: it follows from the `Cover`s. */
  Total,
  Size,
}

/**
 * A function's total is the time that its calls cover, on each stack, so that a recursion counts once. A caller that is
 * inferred late may enclose calls of the same function that earlier windows have counted. So a window can only say how
 * that time grows: by `Added`, and to no less than `AtLeast`.
 */
export const enum Cover {
  Added,
  AtLeast,
  /** How many of the calls that are open now have been counted here. */
  Open,
  Size,
}

/** A call's `note` is where its row of `covers` starts, from when the call is counted among the open ones. */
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
