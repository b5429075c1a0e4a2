import { grown } from "../../decoder/memory/columns.js";

/** Numbers pairs of 32-bit integers from 0, in the order in which they are first seen. */
export class PairIndex {
  count = 0;
  /** By the pair's number. */
  first = new Int32Array(4);
  second = new Int32Array(4);
  /** One more than a pair's number, so that 0 is an empty slot. */
  private slots = new Int32Array(8);
  private usedSlots = 0;

  numberOf(first: number, second: number): number {
    const slot = this.find(first, second);
    return this.slots[slot] !== 0 ? this.slots[slot] - 1 : this.addPair(slot, first, second);
  }

  /** Forgets all pairs, and keeps the room that they took. */
  clear(): void {
    this.slots.fill(0);
    this.count = this.usedSlots = 0;
  }

  /** Gives a number to another pair, which must be new. */
  replace(number: number, first: number, second: number): void {
    this.put(this.find(first, second), number, first, second);
  }

  private addPair(slot: number, first: number, second: number): number {
    if (this.count === this.first.length) {
      this.first = grown(this.first, roomFor(this.count));
      this.second = grown(this.second, roomFor(this.count));
    }
    this.put(slot, this.count++, first, second);
    return this.count - 1;
  }

  private put(slot: number, number: number, first: number, second: number): void {
    this.first[number] = first;
    this.second[number] = second;
    this.slots[slot] = number + 1;
    if (++this.usedSlots * 3 > this.slots.length * 2) this.grow();
  }

  private grow(): void {
    const { count, first, second } = this;
    const slots = new Int32Array(2 * this.slots.length);
    const mask = slots.length - 1;
    for (let number = 0; number < count; number++) {
      let at = hashOf(first[number], second[number]) & mask;
      while (slots[at] !== 0) at = (at + 1) & mask;
      slots[at] = number + 1;
    }
    this.slots = slots;
    this.usedSlots = count;
  }

  /** The slot that holds the pair, or the empty one where it belongs. */
  private find(first: number, second: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    let at = hashOf(first, second) & mask;
    while (slots[at] !== 0 && (this.first[slots[at] - 1] !== first || this.second[slots[at] - 1] !== second)) {
      at = (at + 1) & mask;
    }
    return at;
  }
}

/** Pairs, each with a row of amounts that start at 0. */
export class PairTable extends PairIndex {
  /** The rows, one after another. */
  amounts = new Float64Array(0);

  constructor(readonly width: number) {
    super();
  }

  override clear(): void {
    this.amounts.fill(0, 0, this.count * this.width);
    super.clear();
  }

  /** Where in `amounts` the row of a pair with this number starts. It may replace `amounts`. */
  rowAt(number: number): number {
    const at = number * this.width;
    if (at >= this.amounts.length) this.amounts = grown(this.amounts, this.first.length * this.width);
    return at;
  }

  rowOf(first: number, second: number): number {
    return this.rowAt(this.numberOf(first, second));
  }

  /** Adds the row that starts at `added[from]` to that of the pair with this number. */
  addRow(number: number, added: Float64Array, from: number): void {
    const to = this.rowAt(number);
    for (let column = 0; column < this.width; column++) this.amounts[to + column] += added[from + column];
  }

  /** As plain data. */
  save(copy: ColumnCopier = (column) => column.slice() as typeof column): SavedPairs {
    const { count, width } = this;
    if (count > 0) this.rowAt(count - 1);
    return {
      first: copy(this.first.subarray(0, count)),
      second: copy(this.second.subarray(0, count)),
      amounts: copy(this.amounts.subarray(0, count * width)),
    };
  }
}

export type ColumnCopier = <Column extends Int32Array | Float64Array>(column: Column) => Column;

export interface SavedPairs {
  readonly first: Int32Array;
  readonly second: Int32Array;
  readonly amounts: Float64Array;
}

function hashOf(first: number, second: number): number {
  const mixed = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
}

/** A tree of stacks may have millions of nodes, so no table takes much more room than it needs. */
function roomFor(count: number): number {
  return count + (count >> 1);
}
