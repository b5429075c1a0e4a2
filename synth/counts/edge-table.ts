/**
 * An edge is a taken branch, together with the straight code that led to it. Its three places are sites in a worker,
 * and offsets in images on the main thread.
 */
export const enum Edge {
  /** Where the straight code began: the target of the branch before. */
  Start = 0,
  From = 1,
  To = 2,
  /** What else tells edges apart. It is never 0, which marks a free slot. */
  Kind = 3,
  Words = 4,
}

/** The sums of an edge. They have half as many words, so the index of its key, halved, leads to them. */
export const enum EdgeSum {
  Count = 0,
  /** Nanoseconds from the branch before to this one. */
  Time = 1,
}

/** Edges and their sums, as plain data. */
export interface EdgeList {
  readonly keys: Int32Array;
  readonly sums: Float64Array;
}

const FIRST_SLOTS = 1 << 12;

/** How often each edge was taken: a hash table that is never more than half full. */
export class EdgeTable {
  private length = 0;
  private keys = new Int32Array(FIRST_SLOTS * Edge.Words);
  private sums = new Float64Array(this.keys.length / 2);
  private shift = Math.clz32(FIRST_SLOTS - 1);

  add(start: number, from: number, to: number, kind: number, count: number, time: number): void {
    const { keys, sums } = this;
    const hash = Math.imul(start, 0x85ebca6b) + Math.imul(from, 0xc2b2ae35) + Math.imul(to, 0x9e3779b1);
    for (let at = (hash >>> this.shift) << 2; ; at = (at + Edge.Words) & (keys.length - 1)) {
      const hasEnds = keys[at + Edge.From] === from && keys[at + Edge.To] === to;
      if (hasEnds && keys[at + Edge.Start] === start && keys[at + Edge.Kind] === kind) {
        sums[(at >> 1) + EdgeSum.Count] += count;
        sums[(at >> 1) + EdgeSum.Time] += time;
        return;
      }
      if (keys[at + Edge.Kind] === 0) return this.insert(at, [start, from, to, kind], count, time);
    }
  }

  /** Empties the table. */
  take(): EdgeList {
    const keys = new Int32Array(this.length * Edge.Words);
    const sums = new Float64Array(keys.length / 2);
    for (let at = 0, to = 0; to < keys.length; at += Edge.Words) {
      if (this.keys[at + Edge.Kind] === 0) continue;
      for (let word = 0; word < Edge.Words; word++) keys[to + word] = this.keys[at + word];
      for (let word = 0; word < Edge.Words / 2; word++) sums[(to >> 1) + word] = this.sums[(at >> 1) + word];
      to += Edge.Words;
    }
    this.keys.fill(0);
    this.length = 0;
    return { keys, sums };
  }

  addAll({ keys, sums }: EdgeList): void {
    // Edges that come in the order of their hashes would crowd one end of a table that is too small for them.
    while (2 * keys.length > this.keys.length) this.grow();
    for (let at = 0; at < keys.length; at += Edge.Words) {
      const [count, time] = [sums[(at >> 1) + EdgeSum.Count], sums[(at >> 1) + EdgeSum.Time]];
      this.add(keys[at + Edge.Start], keys[at + Edge.From], keys[at + Edge.To], keys[at + Edge.Kind], count, time);
    }
  }

  private insert(at: number, key: readonly number[], count: number, time: number): void {
    for (let word = 0; word < Edge.Words; word++) this.keys[at + word] = key[word];
    this.sums[(at >> 1) + EdgeSum.Count] = count;
    this.sums[(at >> 1) + EdgeSum.Time] = time;
    if (2 * Edge.Words * ++this.length > this.keys.length) this.grow();
  }

  private grow(): void {
    const edges = this.take();
    this.keys = new Int32Array(2 * this.keys.length);
    this.sums = new Float64Array(this.keys.length / 2);
    this.shift--;
    this.addAll(edges);
  }
}
