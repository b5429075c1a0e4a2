import { grown } from "../../decoder/memory/columns.js";

/**
 * An edge is a taken branch, together with the straight code that led to it. Its three places are sites in a worker,
 * and positions on the main thread. Either way 0 stands for "unknown".
 */
export const enum Edge {
  /** Where the straight code began: the target of the branch before. */
  Start = 0,
  From = 1,
  To = 2,
  /** `BranchFlag`s. */
  Flags = 3,
  Count = 4,
  /** Nanoseconds from the branch before to this one, summed. */
  Time = 5,
  Words = 6,
}

const FIRST_CAPACITY = 1 << 12;

/** How often each edge was taken. */
export class EdgeTable {
  length = 0;
  /** `Edge.Words` for each edge, in the order in which they were first added. */
  words = new Float64Array(FIRST_CAPACITY * Edge.Words);
  /** The number of an edge plus 1, or 0 for a free slot. It is never more than half full. */
  private slots = new Int32Array(2 * FIRST_CAPACITY);

  add(start: number, from: number, to: number, flags: number, count: number, time: number): void {
    const slot = this.slotOf(start, from, to, flags);
    const at = this.slots[slot] === 0 ? this.insert(slot, start, from, to, flags) : (this.slots[slot] - 1) * Edge.Words;
    this.words[at + Edge.Count] += count;
    this.words[at + Edge.Time] += time;
  }

  clear(): void {
    this.words.fill(0, 0, this.length * Edge.Words);
    this.slots.fill(0);
    this.length = 0;
  }

  private slotOf(start: number, from: number, to: number, flags: number): number {
    const { slots, words } = this;
    const mask = slots.length - 1;
    const hash = Math.imul(Math.imul(start | 0, 0x85ebca6b) + Math.imul(from | 0, 0xc2b2ae35) + (to | 0), 0x9e3779b1);
    let slot = hash >>> Math.clz32(mask);
    for (; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const at = (slots[slot] - 1) * Edge.Words;
      const hasSameEnds = words[at + Edge.From] === from && words[at + Edge.To] === to;
      if (hasSameEnds && words[at + Edge.Start] === start && words[at + Edge.Flags] === flags) break;
    }
    return slot;
  }

  private insert(slot: number, start: number, from: number, to: number, flags: number): number {
    const { words } = this;
    const at = this.length * Edge.Words;
    words[at + Edge.Start] = start;
    words[at + Edge.From] = from;
    words[at + Edge.To] = to;
    words[at + Edge.Flags] = flags;
    this.slots[slot] = ++this.length;
    if (at + Edge.Words === words.length) this.grow();
    return at;
  }

  private grow(): void {
    const words = grown(this.words, 2 * this.words.length);
    this.words = words;
    this.slots = new Int32Array(2 * this.slots.length);
    for (let edge = 0, at = 0; edge < this.length; at += Edge.Words) {
      const slot = this.slotOf(
        words[at + Edge.Start],
        words[at + Edge.From],
        words[at + Edge.To],
        words[at + Edge.Flags],
      );
      this.slots[slot] = ++edge;
    }
  }
}
