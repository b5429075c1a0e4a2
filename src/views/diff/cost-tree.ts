import { PairTable, type SavedPairs } from "../../../synth/calls/pair-index.js";
import { NO_STACK, type StackId } from "../../../synth/calls/stack-tree.js";
import type { FunctionNumbers } from "./names.js";

/** What is summed for each node, outside its callees. */
export const enum CostColumn {
  Calls,
  Instructions,
  Time,
  Count,
}

/** Stands for every stack that has no function of `-G` on it. */
export const OUTSIDE: StackId = -2;

/** One window's costs. A node is the pair of its parent and an index into `names`. */
export interface WindowCosts {
  readonly nodes: SavedPairs;
  readonly names: readonly string[];
  /** How many calls of the functions of `-G` there were, outside each other. */
  readonly rootCalls: number;
}

/** Costs by stack, or by function alone, with inlined functions as frames like any other. */
export class CostTree extends PairTable {
  /** The node of an empty stack. */
  readonly base: StackId;
  private rootCalls = 0;

  constructor(
    private readonly names: FunctionNumbers,
    hasRoots: boolean,
    private readonly keepsStacks: boolean,
  ) {
    super(CostColumn.Count);
    this.base = hasRoots ? OUTSIDE : NO_STACK;
  }

  child(parent: StackId, name: number): StackId {
    if (parent === OUTSIDE && !this.names.isRoot[name]) return OUTSIDE;
    return this.numberOf(this.keepsStacks && parent !== OUTSIDE ? parent : NO_STACK, name);
  }

  descendant(parent: StackId, path: readonly number[], length = path.length): StackId {
    let node = parent;
    for (let at = 0; at < length; at++) node = this.child(node, path[at]);
    return node;
  }

  add(node: StackId, cost: CostColumn, amount: number): void {
    if (node < 0) return;
    const row = this.rowAt(node);
    this.amounts[row + cost] += amount;
  }

  addCalls(caller: StackId, callee: StackId, count: number): void {
    if (caller === OUTSIDE && callee !== OUTSIDE) this.rootCalls += count;
    this.add(callee, CostColumn.Calls, count);
  }

  costs(): WindowCosts {
    const nodes = this.save();
    const used = [...new Set(nodes.second)];
    const indexes = new Map(used.map((name, index) => [name, index]));
    return {
      nodes: { ...nodes, second: nodes.second.map((name) => indexes.get(name) ?? 0) },
      names: used.map((name) => this.names.list[name]),
      rootCalls: this.rootCalls,
    };
  }
}
