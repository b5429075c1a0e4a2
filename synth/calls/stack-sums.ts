// Here a "stack" is the id of a `CallStack`: that of one thread or fiber. A node of a tree is a chain of calls on one.

import { grown } from "../../decoder/memory/columns.js";
import type { SavedPairs } from "./pair-index.js";
import { type PackedRows, StackLedger } from "./stack-ledger.js";
import { NO_STACK, type StackId, StackTree, type WindowStacks } from "./stack-tree.js";

/** What one window adds, by its own function ids. */
export interface WindowWeights {
  readonly nodes: SavedPairs;
  readonly inferred: WindowStacks["inferred"];
  /** The ids of the stacks that are over, with the name of the last thread on each. */
  readonly retired: ReadonlyMap<number, string>;
}

/** What a stack had summed when some callers were inferred beneath it, or when it was over. */
interface Era {
  readonly sums: PackedRows | StackTree | undefined;
  /** Innermost first. */
  readonly callers: readonly number[];
}

/** A stack gets a tree of its own once it has so many rows in the ledger. */
const LARGE_STACK_ROWS = 2048;
/** The only root of `paths`, and of a stack's own tree. */
const ROOT: StackId = 0;

/**
 * Sums windows, which must come in order, by thread name and chain of calls. A stack is summed on its own while its callers may
 * still be inferred, and joins the others when it is over.
 *
 * Until then small stacks, of which there may be very many, share one tree of paths and keep only their amounts apart.
 * A large one has its own tree, which takes less time and memory to fill, and need not always be copied in the end.
 */
export class StackSums {
  tree: StackTree;
  readonly threadNames: string[] = [];
  private readonly nameIndexes = new Map<string, number>();
  /** From the outermost known caller. Its ids are the keys of `ledger`. */
  private readonly paths = treeWithRoot(0);
  private readonly ledger: StackLedger;
  private readonly ownTrees = new Map<number, StackTree>();
  private readonly eras = new Map<number, Era[]>();
  /** While rows join a tree: by path, one more than its node there. */
  private joined = new Int32Array(0);

  constructor(private readonly width: number) {
    this.tree = new StackTree(width);
    this.ledger = new StackLedger(width);
  }

  /** `functionIds` translates the window's. */
  add({ nodes, inferred, retired }: WindowWeights, functionIds: ArrayLike<number>): void {
    for (const [stack, callers] of inferred) {
      const translated = callers.map((caller) => functionIds[caller]);
      this.endEra(stack, translated);
    }
    this.addNodes(nodes, functionIds);
    for (const [stack, comm] of retired) this.retire(stack, comm);
  }

  private addNodes({ first: parents, second: keys, amounts }: SavedPairs, functionIds: ArrayLike<number>): void {
    const { width, paths, ledger } = this;
    // For each node: the id of its `CallStack`, and its id in that one's own tree or else in `paths`.
    const stacks = new Int32Array(parents.length);
    const ids = new Int32Array(parents.length).fill(ROOT);
    const order = parentsFirst(parents);
    let stack = -1;
    let ownTree: StackTree | undefined;
    for (let at = 0; at < order.length; at++) {
      const node = order[at];
      const parent = parents[node];
      stacks[node] = parent === NO_STACK ? keys[node] : stacks[parent];
      if (parent === NO_STACK) this.giveTreeIfLarge(stacks[node]);
      if (stacks[node] !== stack) {
        stack = stacks[node];
        ownTree = this.ownTrees.get(stack);
      }
      if (parent !== NO_STACK) ids[node] = (ownTree ?? paths).numberOf(ids[parent], functionIds[keys[node]]);
      ownTree?.addRow(ids[node], amounts, node * width);
    }
    ledger.add(stacks, { keys: ids, amounts }, (stack) => !this.ownTrees.has(stack));
  }

  private giveTreeIfLarge(stack: number): void {
    const rows = this.ledger.of(stack);
    if (!rows || rows.rowCount < LARGE_STACK_ROWS) return;
    this.ledger.forget(stack);
    const tree = treeWithRoot(this.width);
    this.join(rows, tree, ROOT);
    this.ownTrees.set(stack, tree);
  }

  private endEra(stack: number, callers: readonly number[]): void {
    const eras = this.eras.get(stack) ?? [];
    const sums = this.ownTrees.get(stack) ?? this.ledger.of(stack);
    if (!sums && eras.length === 0) return;
    this.ownTrees.delete(stack);
    this.ledger.forget(stack);
    eras.push({ sums, callers });
    this.eras.set(stack, eras);
  }

  private retire(stack: number, comm: string): void {
    this.endEra(stack, []);
    const eras = this.eras.get(stack);
    if (!eras) return;
    this.eras.delete(stack);
    const nameIndex = this.nameIndexes.get(comm) ?? this.threadNames.push(comm) - 1;
    this.nameIndexes.set(comm, nameIndex);
    const latest = eras[eras.length - 1].sums;
    if (latest instanceof StackTree && latest.count > this.tree.count) {
      this.adopt(latest, nameIndex);
      eras.pop();
    }
    let base = this.tree.root(nameIndex);
    for (const { sums, callers } of eras.reverse()) {
      for (const caller of callers.toReversed()) base = this.tree.numberOf(base, caller);
      if (sums instanceof StackTree) this.tree.graft(sums, () => base);
      else if (sums) this.join(sums, this.tree, base);
    }
  }

  /** Makes a stack's own tree that of all, so that only the smaller of the two is copied. */
  private adopt(ownTree: StackTree, nameIndex: number): void {
    ownTree.replace(ROOT, NO_STACK, nameIndex);
    ownTree.graft(this.tree, (key) => ownTree.root(key));
    this.tree = ownTree;
  }

  /** Puts rows of the ledger, with their paths, on top of a node of a tree. */
  private join(rows: PackedRows, tree: StackTree, base: StackId): void {
    const { keys, amounts } = this.ledger.unpack(rows);
    const { width, paths } = this;
    if (this.joined.length < paths.count) this.joined = grown(this.joined, paths.first.length);
    const { joined } = this;
    const touched = [ROOT];
    joined[ROOT] = base + 1;
    for (let row = 0; row < keys.length; row++) {
      const first = touched.length;
      for (let id = keys[row]; joined[id] === 0; id = paths.first[id]) touched.push(id);
      for (let at = touched.length - 1; at >= first; at--) {
        const id = touched[at];
        joined[id] = tree.numberOf(joined[paths.first[id]] - 1, paths.second[id]) + 1;
      }
      tree.addRow(joined[keys[row]] - 1, amounts, row * width);
    }
    for (const id of touched) joined[id] = 0;
  }
}

function treeWithRoot(width: number): StackTree {
  const tree = new StackTree(width);
  tree.root(0);
  return tree;
}

/** All nodes of a tree, each after its parent. */
function parentsFirst(parents: Int32Array): Int32Array {
  const order = new Int32Array(parents.length);
  const isPlaced = new Uint8Array(parents.length);
  let count = 0;
  for (let node = 0; node < parents.length; node++) {
    const first = count;
    for (let id = node; id !== NO_STACK && !isPlaced[id]; id = parents[id]) {
      isPlaced[id] = 1;
      order[count++] = id;
    }
    if (count > first + 1) order.subarray(first, count).reverse();
  }
  return order;
}
