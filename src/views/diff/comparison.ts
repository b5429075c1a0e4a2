// Sets the costs of two recordings against each other.

import { cached } from "../../../decoder/memory/cached.js";
import { PairTable } from "../../../synth/calls/pair-index.js";
import { NO_STACK, type StackId } from "../../../synth/calls/stack-tree.js";
import { compareText } from "../../base/compare-text.js";
import { CostColumn, type WindowCosts } from "./cost-tree.js";

export const DIFF_ORDERS = ["instructions", "calls", "time"] as const;
export type DiffOrder = (typeof DIFF_ORDERS)[number];

export type Side = "before" | "after";

/** Outside the callees, and inlined ones too. With `roots`, each is divided by the number of calls of those. */
export interface Amounts {
  readonly calls: number;
  readonly instructions: number;
  /** Traced nanoseconds. Null unless both recordings have time stamps. */
  readonly time: number | null;
}

export interface Change {
  readonly before: Amounts;
  readonly after: Amounts;
  /** `after` less `before`. */
  readonly change: Amounts;
}

export interface DiffRow extends Change {
  readonly function: string;
}

/** Sums that differ by less than this share are the same but for rounding. */
const ROUNDING = 1e-12;

/** The costs of both sides in one tree, whose nodes are pairs of a parent and an index into `names`. */
export class Comparison {
  readonly nodes = new PairTable(2 * CostColumn.Count);
  readonly names: string[] = [];
  readonly rootCalls = { before: 0, after: 0 };
  private readonly indexes = new Map<string, number>();

  constructor(
    private readonly hasTime: boolean,
    /** Gives a name of the earlier recording as the later one has it. */
    private readonly rename: (name: string) => string,
  ) {}

  add(side: Side, { nodes: { first, second, amounts }, names, rootCalls }: WindowCosts): void {
    const { nodes } = this;
    const indexes = names.map((name) => this.indexOf(side === "before" ? this.rename(name) : name));
    const ids = new Int32Array(first.length);
    this.rootCalls[side] += rootCalls;
    for (let at = 0; at < ids.length; at++) {
      ids[at] = nodes.numberOf(first[at] === NO_STACK ? NO_STACK : ids[first[at]], indexes[second[at]]);
      const row = nodes.rowAt(ids[at]) + (side === "before" ? 0 : CostColumn.Count);
      for (let cost = 0; cost < CostColumn.Count; cost++)
        nodes.amounts[row + cost] += amounts[at * CostColumn.Count + cost];
    }
  }

  /** A node's own amount, for each call of the roots. */
  amountOf(node: StackId, side: Side, cost: CostColumn): number {
    return this.perCall(this.nodes.amounts, node, side, cost);
  }

  /** The functions whose calls or instructions changed or, in the order of time, whose time did. */
  rows(order: DiffOrder): DiffRow[] {
    const sums = this.sumsBy((node) => this.nodes.second[node], this.names.length);
    const sizeOf = ({ change }: Change, by: DiffOrder): number => Math.abs(change[by] ?? 0);
    return this.names
      .map((name, index) => ({ function: name, ...this.changeOf(sums, index) }))
      .filter((row) => sizeOf(row, "instructions") + sizeOf(row, "calls") + sizeOf(row, order) > 0)
      .sort(
        (a, b) =>
          sizeOf(b, order) - sizeOf(a, order) ||
          sizeOf(b, "instructions") - sizeOf(a, "instructions") ||
          compareText(a.function, b.function),
      );
  }

  total(): Change {
    return this.changeOf(
      this.sumsBy(() => 0, 1),
      0,
    );
  }

  private sumsBy(groupOf: (node: StackId) => number, groupCount: number): Float64Array {
    const { count, width, amounts } = this.nodes;
    const sums = new Float64Array(groupCount * width);
    for (let node = 0; node < count; node++)
      for (let column = 0; column < width; column++)
        sums[groupOf(node) * width + column] += amounts[node * width + column];
    return sums;
  }

  private changeOf(sums: Float64Array, row: number): Change {
    const amountsBy = (measure: (cost: CostColumn) => number): Amounts => ({
      calls: measure(CostColumn.Calls),
      instructions: measure(CostColumn.Instructions),
      time: this.hasTime ? measure(CostColumn.Time) : null,
    });
    const before = (cost: CostColumn): number => this.perCall(sums, row, "before", cost);
    const after = (cost: CostColumn): number => this.perCall(sums, row, "after", cost);
    const change = (cost: CostColumn): number =>
      Math.abs(after(cost) - before(cost)) > ROUNDING * before(cost) ? after(cost) - before(cost) : 0;
    return { before: amountsBy(before), after: amountsBy(after), change: amountsBy(change) };
  }

  private perCall(sums: Float64Array, row: number, side: Side, cost: CostColumn): number {
    const sum = sums[row * this.nodes.width + (side === "before" ? 0 : CostColumn.Count) + cost];
    // The entries of an inlined function are an estimate, which may fall below 0.
    return Math.max(sum, 0) / (this.rootCalls[side] || 1);
  }

  private indexOf(name: string): number {
    return cached(this.indexes, name, () => this.names.push(name) - 1);
  }
}
