const NIL = 0;
const LEFT = 0;
const RIGHT = 1;

/** The textbook red-black tree over items 0 to n - 1, for where its shape matters. Equal keys go to the right. */
export class RedBlackTree {
  // Item i is node i + 1. Node 0 is the black sentinel.
  private root = NIL;
  private readonly children: Uint32Array;
  private readonly parents: Uint32Array;
  private readonly isRed: Uint8Array;

  constructor(private readonly keys: Float64Array) {
    this.children = new Uint32Array(2 * (keys.length + 1));
    this.parents = new Uint32Array(keys.length + 1);
    this.isRed = new Uint8Array(keys.length + 1);
  }

  /** The items that a search for a key visits, from the root down. */
  pathTo(key: number): number[] {
    const path: number[] = [];
    for (let node = this.root; node !== NIL; node = this.child(node, key < this.keys[node - 1] ? LEFT : RIGHT)) {
      path.push(node - 1);
    }
    return path;
  }

  insert(item: number): void {
    const { keys, children } = this;
    let parent = NIL;
    let side = LEFT;
    for (let node = this.root; node !== NIL; node = children[2 * node + side]) {
      parent = node;
      side = keys[item] < keys[node - 1] ? LEFT : RIGHT;
    }
    this.attach(item + 1, parent, side);
    this.isRed[item + 1] = 1;
    this.balanceAfterInsert(item + 1);
  }

  remove(item: number): void {
    const node = item + 1;
    // A node with two children gives its place to its successor, so it is the successor's place that empties.
    let spliced = node;
    if (this.child(node, LEFT) !== NIL && this.child(node, RIGHT) !== NIL) {
      spliced = this.child(node, RIGHT);
      while (this.child(spliced, LEFT) !== NIL) spliced = this.child(spliced, LEFT);
    }
    const orphan = this.child(spliced, LEFT) || this.child(spliced, RIGHT);
    const wasRed = this.isRed[spliced];
    const orphanParent = this.parents[spliced] === node ? spliced : this.parents[spliced];
    this.replace(spliced, orphan);
    if (spliced !== node) {
      this.replace(node, spliced);
      this.attach(this.child(node, LEFT), spliced, LEFT);
      this.attach(this.child(node, RIGHT), spliced, RIGHT);
      this.isRed[spliced] = this.isRed[node];
    }
    this.parents[orphan] = orphanParent;
    if (!wasRed) this.balanceAfterRemove(orphan);
  }

  private balanceAfterInsert(inserted: number): void {
    const { parents, isRed } = this;
    for (let node = inserted; isRed[parents[node]]; ) {
      let parent = parents[node];
      const grandparent = parents[parent];
      const side = this.sideOf(parent);
      const uncle = this.child(grandparent, 1 - side);
      isRed[grandparent] = 1;
      if (isRed[uncle]) {
        isRed[parent] = isRed[uncle] = 0;
        node = grandparent;
        continue;
      }
      if (this.sideOf(node) !== side) parent = this.rotate(parent, side);
      isRed[parent] = 0;
      this.rotate(grandparent, 1 - side);
      break;
    }
    isRed[this.root] = 0;
  }

  /** `orphan` may be the sentinel, with its parent set for the occasion. */
  private balanceAfterRemove(orphan: number): void {
    const { parents, isRed } = this;
    let node = orphan;
    while (node !== this.root && !isRed[node]) {
      const parent = parents[node];
      const side = this.sideOf(node);
      if (isRed[this.child(parent, 1 - side)]) this.rotateAndSwapColors(parent, side);
      const sibling = this.child(parent, 1 - side);
      if (!isRed[this.child(sibling, LEFT)] && !isRed[this.child(sibling, RIGHT)]) {
        isRed[sibling] = 1;
        node = parent;
        continue;
      }
      if (!isRed[this.child(sibling, 1 - side)]) this.rotateAndSwapColors(sibling, 1 - side);
      node = this.child(this.rotateAndSwapColors(parent, side), 1 - side);
      break;
    }
    isRed[node] = 0;
  }

  private rotateAndSwapColors(node: number, side: number): number {
    const risen = this.rotate(node, side);
    const wasRed = this.isRed[node];
    this.isRed[node] = this.isRed[risen];
    this.isRed[risen] = wasRed;
    return risen;
  }

  /** Moves a node down to one side, and returns the child that takes its place. */
  private rotate(node: number, side: number): number {
    const risen = this.child(node, 1 - side);
    this.replace(node, risen);
    this.attach(this.child(risen, side), node, 1 - side);
    this.attach(node, risen, side);
    return risen;
  }

  private replace(node: number, heir: number): void {
    this.attach(heir, this.parents[node], this.sideOf(node));
  }

  private attach(node: number, parent: number, side: number): void {
    if (parent === NIL) this.root = node;
    else this.children[2 * parent + side] = node;
    this.parents[node] = parent;
  }

  private child(node: number, side: number): number {
    return this.children[2 * node + side];
  }

  private sideOf(node: number): number {
    return this.child(this.parents[node], LEFT) === node ? LEFT : RIGHT;
  }
}
