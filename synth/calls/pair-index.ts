const enum Slot {
  First,
  Second,
  /** One more than the pair's number, so that 0 is an empty slot. */
  Number,
  Size = 4,
}

/** Numbers pairs of 32-bit integers from 0, in the order in which they are first seen. */
export class PairIndex {
  count = 0;
  private slots = new Int32Array(4 * Slot.Size);

  numberOf(first: number, second: number): number {
    const { slots } = this;
    const at = find(slots, first, second);
    if (slots[at + Slot.Number] !== 0) return slots[at + Slot.Number] - 1;
    fill(slots, at, first, second, ++this.count);
    if (this.count * 2 * Slot.Size > slots.length) this.grow();
    return this.count - 1;
  }

  /** In no particular order. */
  forEach(visit: (first: number, second: number, number: number) => void): void {
    const { slots } = this;
    for (let at = 0; at < slots.length; at += Slot.Size) {
      if (slots[at + Slot.Number] !== 0)
        visit(slots[at + Slot.First], slots[at + Slot.Second], slots[at + Slot.Number] - 1);
    }
  }

  private grow(): void {
    const larger = new Int32Array(2 * this.slots.length);
    this.forEach((first, second, number) => {
      fill(larger, find(larger, first, second), first, second, number + 1);
    });
    this.slots = larger;
  }
}

/** The slot that holds the pair, or the empty one where it belongs. */
function find(slots: Int32Array, first: number, second: number): number {
  const mask = slots.length - Slot.Size;
  const mixed = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
  let at = (mixed ^ (mixed >>> 15)) & mask;
  while (slots[at + Slot.Number] !== 0 && (slots[at + Slot.First] !== first || slots[at + Slot.Second] !== second)) {
    at = (at + Slot.Size) & mask;
  }
  return at;
}

function fill(slots: Int32Array, at: number, first: number, second: number, number: number): void {
  slots[at + Slot.First] = first;
  slots[at + Slot.Second] = second;
  slots[at + Slot.Number] = number;
}
