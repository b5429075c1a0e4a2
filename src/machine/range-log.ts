import { findRange, overlay, type Range, type RangeTree, type Slicer } from "./range-tree.js";

/**
 * Ranges of which each hides what it covers of the earlier ones. Every state of an address space is kept, and the path
 * that a tree copies for each would take a kilobyte. So the latest few wait in a list, and enter the tree together.
 */
export type RangeLog<T extends Range> = Settled<T> | Recent<T>;

interface Settled<T extends Range> {
  readonly waiting: 0;
  readonly tree: RangeTree<T>;
}

interface Recent<T extends Range> {
  readonly waiting: number;
  readonly range: T;
  readonly before: RangeLog<T>;
}

const MAX_WAITING = 32;

export function logOf<T extends Range>(tree: RangeTree<T>): RangeLog<T> {
  return { waiting: 0, tree };
}

export function appended<T extends Range>(before: RangeLog<T>, range: T, slice: Slicer<T>): RangeLog<T> {
  const log = { waiting: before.waiting + 1, range, before };
  return log.waiting < MAX_WAITING ? log : logOf(treeOf(log, slice));
}

export function treeOf<T extends Range>(log: RangeLog<T>, slice: Slicer<T>): RangeTree<T> {
  return "tree" in log ? log.tree : overlay(treeOf(log.before, slice), log.range, slice);
}

/** What is left around `address` of the latest range that holds it. */
export function rangeAt<T extends Range>(log: RangeLog<T>, address: bigint, slice: Slicer<T>): T | undefined {
  if ("tree" in log) return findRange(log.tree, address, address + 1n);
  const { start, end } = log.range;
  if (start <= address && address < end) return log.range;
  const old = rangeAt(log.before, address, slice);
  if (!old || end <= old.start || start >= old.end) return old;
  return address < start ? slice(old, old.start, start) : slice(old, end, old.end);
}
