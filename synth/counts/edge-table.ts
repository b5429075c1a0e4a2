import type { Arena } from "../../decoder/memory/arena.js";
import { Edge, EdgeHash, EdgeSum } from "./edge-layout.js";

/** Edges and their sums, as plain data. */
export interface EdgeList {
  readonly keys: Int32Array;
  readonly sums: Float64Array;
}

const FIRST_SLOTS = 1 << 12;

/** How often each edge was taken: a hash table that is never more than half full. */
export class EdgeTable {
  private length = 0;
  keys: Int32Array;
  sums: Float64Array;
  /** Leaves the bits of a hash that name a slot. */
  shift = Math.clz32(FIRST_SLOTS - 1);

  /** With an arena, it lies where the fast path can reach it. */
  constructor(private readonly arena?: Arena) {
    ({ keys: this.keys, sums: this.sums } = this.allocate(FIRST_SLOTS * Edge.Words));
  }

  add(start: number, from: number, to: number, kind: number, count: number, time: number): void {
    const { keys, sums } = this;
    const hash = Math.imul(start, EdgeHash.Start) + Math.imul(from, EdgeHash.From) + Math.imul(to, EdgeHash.To);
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

  private allocate(words: number): EdgeList {
    return {
      keys: this.arena?.allocate(Int32Array, words) ?? new Int32Array(words),
      sums: this.arena?.allocate(Float64Array, words / 2) ?? new Float64Array(words / 2),
    };
  }

  private grow(): void {
    const edges = this.take();
    ({ keys: this.keys, sums: this.sums } = this.allocate(2 * this.keys.length));
    this.shift--;
    this.addAll(edges);
  }
}
