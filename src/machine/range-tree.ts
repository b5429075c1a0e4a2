export interface Range {
  readonly start: bigint;
  readonly end: bigint;
}

/**
 * Ranges that do not overlap, as a treap that is never changed. An update copies only one path, so every state of an
 * address space can be kept, and a fork costs nothing.
 */
export type RangeTree<T extends Range> = Node<T> | undefined;

interface Node<T extends Range> {
  readonly range: T;
  readonly priority: number;
  readonly left: RangeTree<T>;
  readonly right: RangeTree<T>;
}

/** Gives a part of a range. */
export type Slicer<T> = (whole: T, start: bigint, end: bigint) => T;

/** Any range that overlaps `[start, end)`. */
export function findRange<T extends Range>(tree: RangeTree<T>, start: bigint, end: bigint): T | undefined {
  let node = tree;
  while (node && (end <= node.range.start || start >= node.range.end)) {
    node = end <= node.range.start ? node.left : node.right;
  }
  return node?.range;
}

/** All ranges that overlap `range`, ascending. */
export function overlapping<T extends Range>(node: RangeTree<T>, range: Range): T[] {
  if (!node) return [];
  if (range.end <= node.range.start) return overlapping(node.left, range);
  if (range.start >= node.range.end) return overlapping(node.right, range);
  return [...overlapping(node.left, range), node.range, ...overlapping(node.right, range)];
}

export function intersection(a: Range, b: Range): Range {
  const { start } = a.start > b.start ? a : b;
  const { end } = a.end < b.end ? a : b;
  return { start, end };
}

/** How many of an ascending list of ranges start at or before an address. */
export function countStartingBy(ranges: readonly Range[], address: bigint): number {
  let low = 0;
  for (let high = ranges.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (ranges[middle].start <= address) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Adds a range. What it covers only in part is cut down with `slice`. */
export function overlay<T extends Range>(tree: RangeTree<T>, range: T, slice: Slicer<T>): RangeTree<T> {
  return insert(without(tree, range, slice), range, randomPriority());
}

export function without<T extends Range>(tree: RangeTree<T>, range: Range, slice: Slicer<T>): RangeTree<T> {
  let result = tree;
  for (let old = findRange(result, range.start, range.end); old; old = findRange(result, range.start, range.end)) {
    result = remove(result, old.start);
    if (old.start < range.start) result = insert(result, slice(old, old.start, range.start), randomPriority());
    if (old.end > range.end) result = insert(result, slice(old, range.end, old.end), randomPriority());
  }
  return result;
}

function insert<T extends Range>(node: RangeTree<T>, range: T, priority: number): RangeTree<T> {
  if (!node || priority > node.priority) {
    const [left, right] = split(node, range.start);
    return { range, priority, left, right };
  }
  if (range.start < node.range.start) return rebuilt(node, insert(node.left, range, priority), node.right);
  return rebuilt(node, node.left, insert(node.right, range, priority));
}

function remove<T extends Range>(node: RangeTree<T>, start: bigint): RangeTree<T> {
  if (!node) return undefined;
  if (start === node.range.start) return join(node.left, node.right);
  if (start < node.range.start) return rebuilt(node, remove(node.left, start), node.right);
  return rebuilt(node, node.left, remove(node.right, start));
}

function split<T extends Range>(node: RangeTree<T>, at: bigint): [RangeTree<T>, RangeTree<T>] {
  if (!node) return [undefined, undefined];
  const isBelow = node.range.start < at;
  const [left, right] = split(isBelow ? node.right : node.left, at);
  return isBelow ? [rebuilt(node, node.left, left), right] : [left, rebuilt(node, right, node.right)];
}

function join<T extends Range>(low: RangeTree<T>, high: RangeTree<T>): RangeTree<T> {
  if (!low || !high) return low ?? high;
  if (low.priority > high.priority) return rebuilt(low, low.left, join(low.right, high));
  return rebuilt(high, join(low, high.left), high.right);
}

/** A literal is several times as fast as a spread, and a runtime's code makes hundreds of thousands of updates. */
function rebuilt<T extends Range>({ range, priority }: Node<T>, left: RangeTree<T>, right: RangeTree<T>): Node<T> {
  return { range, priority, left, right };
}

/** A small integer, which needs no box of its own in each copy of a node. */
function randomPriority(): number {
  return Math.floor(Math.random() * 2 ** 30);
}
