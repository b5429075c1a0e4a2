import { grown } from "../../decoder/memory/columns.js";
import type { SavedPairs } from "./pair-index.js";
import { type KeyedSums, StackLedger } from "./stack-ledger.js";
import { NO_STACK, type StackId, StackTree, type WindowStacks } from "./stack-tree.js";

/** What one window adds, by its own function ids. */
export interface WindowWeights {
  readonly nodes: SavedPairs;
  readonly inferred: WindowStacks["inferred"];
  /** The ids of the stacks that are over, with the name of the last thread on each. */
  readonly retired: ReadonlyMap<number, string>;
}

/** What a stack had summed when some callers were inferred beneath it. */
interface Era {
  readonly sums: KeyedSums | undefined;
  /** Innermost first. */
  readonly callers: readonly number[];
}

/**
 * Sums windows, which must come in order, by thread name and stack. A stack is summed on its own while its callers may
 * still be inferred, and joins the others when it is over.
 */
export class StackSums {
  readonly tree: StackTree;
  readonly threadNames: string[] = [];
  private readonly nameIndexes = new Map<string, number>();
  /** The paths of all live stacks from their outermost known caller. Its ids are the keys of `live`. */
  private readonly paths = new StackTree(0);
  private readonly noPath = this.paths.root(0);
  private readonly live: StackLedger;
  private readonly eras = new Map<number, Era[]>();
  /** While an era joins `tree`: by path, one more than its node there. */
  private joined = new Int32Array(0);

  constructor(width: number) {
    this.tree = new StackTree(width);
    this.live = new StackLedger(width);
  }

  /** `functionIds` translates the window's. */
  add({ nodes, inferred, retired }: WindowWeights, functionIds: ArrayLike<number>): void {
    for (const [stack, callers] of inferred)
      this.endEra(
        stack,
        callers.map((caller) => functionIds[caller]),
      );
    this.addNodes(nodes, functionIds);
    for (const [stack, comm] of retired) this.retire(stack, comm);
  }

  private endEra(stack: number, callers: readonly number[]): void {
    const eras = this.eras.get(stack) ?? [];
    const sums = this.live.of(stack);
    if (!sums && eras.length === 0) return;
    eras.push({ sums, callers });
    this.eras.set(stack, eras);
    this.live.forget(stack);
  }

  private addNodes({ first: parents, second: keys, amounts }: SavedPairs, functionIds: ArrayLike<number>): void {
    const paths = new Int32Array(parents.length).fill(NO_STACK);
    const stacks = new Int32Array(parents.length);
    const pending: StackId[] = [];
    for (let leaf = 0; leaf < parents.length; leaf++) {
      for (let id = leaf; id !== NO_STACK && paths[id] === NO_STACK; id = parents[id]) pending.push(id);
      for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
        const parent = parents[id];
        stacks[id] = parent === NO_STACK ? keys[id] : stacks[parent];
        paths[id] = parent === NO_STACK ? this.noPath : this.paths.numberOf(paths[parent], functionIds[keys[id]]);
      }
    }
    this.live.add(stacks, { keys: paths, amounts });
  }

  private retire(stack: number, comm: string): void {
    this.endEra(stack, []);
    const eras = this.eras.get(stack);
    if (!eras) return;
    this.eras.delete(stack);
    const nameIndex = this.nameIndexes.get(comm) ?? this.threadNames.push(comm) - 1;
    this.nameIndexes.set(comm, nameIndex);
    let base = this.tree.root(nameIndex);
    for (const { sums, callers } of eras.reverse()) {
      for (const caller of callers.toReversed()) base = this.tree.numberOf(base, caller);
      if (sums) this.join(sums, base);
    }
  }

  /** Puts the paths on top of a node of `tree`. */
  private join({ keys, amounts }: KeyedSums, base: StackId): void {
    const { tree, paths } = this;
    const { width } = tree;
    if (this.joined.length < paths.count) this.joined = grown(this.joined, paths.first.length);
    const { joined } = this;
    const touched = [this.noPath];
    joined[this.noPath] = base + 1;
    for (let row = 0; row < keys.length; row++) {
      const first = touched.length;
      for (let id = keys[row]; joined[id] === 0; id = paths.first[id]) touched.push(id);
      for (let at = touched.length - 1; at >= first; at--) {
        const id = touched[at];
        joined[id] = tree.numberOf(joined[paths.first[id]] - 1, paths.second[id]) + 1;
      }
      const to = tree.rowAt(joined[keys[row]] - 1);
      for (let at = 0; at < width; at++) tree.amounts[to + at] += amounts[row * width + at];
    }
    for (const id of touched) joined[id] = 0;
  }
}
