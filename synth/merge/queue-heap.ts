import type { RowBatch } from "../../decoder/flow/rows.js";
import type { Arena } from "../../decoder/memory/arena.js";
import { Entry, QueueCursor } from "./wasm/registers.js";

/**
 * Queues in a binary heap, by the time of their next row and then by their rank. It lies in an arena, so that
 * branches.as.ts can merge them too.
 */
export class QueueHeap {
  size = 0;
  entries: Int32Array = new Int32Array(0);
  cursors: Int32Array = new Int32Array(0);
  private times: Float64Array = new Float64Array(0);

  constructor(private readonly arena: Arena) {}

  /** Starts with the first row of each queue that has any. That row is never a branch. */
  reset(queues: readonly RowBatch[]): void {
    const size = queues.length;
    if (size * Entry.Words > this.entries.length) {
      this.entries = this.arena.allocate<Int32Array>(Int32Array, 2 * size * Entry.Words);
      this.cursors = this.arena.allocate<Int32Array>(Int32Array, 2 * size * QueueCursor.Words);
      this.times = new Float64Array(this.entries.buffer, this.entries.byteOffset, this.entries.length / 2);
    }
    this.size = 0;
    queues.forEach((rows, rank) => {
      if (rows.length === 0) return;
      this.place(rank, rows, 0, 0, false);
      this.put(this.size++, rows.time[0], rank);
    });
    for (let index = (this.size >> 1) - 1; index >= 0; index--)
      this.sink(index, this.timeAt(index), this.rankAt(index));
  }

  /** The rank of the earliest queue. */
  get first(): number {
    return this.entries[Entry.Rank];
  }

  /** The next row of the earliest queue. */
  get at(): number {
    return this.cursors[this.first * QueueCursor.Words + QueueCursor.At];
  }

  /**
   * The first tick at which the earliest queue must give way. Times are whole, so one that wins ties gets a tick more.
   */
  get spanEnd(): number {
    if (this.size === 1) return Number.POSITIVE_INFINITY;
    const rival = this.earlierChildOf(0);
    return this.timeAt(rival) + (this.first < this.rankAt(rival) ? 1 : 0);
  }

  /** Says where the earliest queue now stands, and lets it sink to its place. */
  moveFirst(rows: RowBatch, at: number, context: number, isSelected: boolean): void {
    this.place(this.first, rows, at, context, isSelected);
    this.sink(0, rows.time[at], this.first);
  }

  removeFirst(): void {
    this.size--;
    this.sink(0, this.timeAt(this.size), this.rankAt(this.size));
  }

  private place(rank: number, rows: RowBatch, at: number, context: number, isSelected: boolean): void {
    const { cursors } = this;
    const cursor = rank * QueueCursor.Words;
    cursors[cursor + QueueCursor.Address] = rows.address;
    cursors[cursor + QueueCursor.Capacity] = rows.capacity;
    cursors[cursor + QueueCursor.Length] = rows.length;
    cursors[cursor + QueueCursor.At] = at;
    cursors[cursor + QueueCursor.Context] = context;
    cursors[cursor + QueueCursor.Selection] = isSelected ? -1 : 0;
  }

  private sink(from: number, time: number, rank: number): void {
    let index = from;
    while (2 * index + 1 < this.size) {
      const child = this.earlierChildOf(index);
      if (!this.precedes(child, time, rank)) break;
      this.put(index, this.timeAt(child), this.rankAt(child));
      index = child;
    }
    this.put(index, time, rank);
  }

  private earlierChildOf(index: number): number {
    const left = 2 * index + 1;
    return left + 1 < this.size && this.precedes(left + 1, this.timeAt(left), this.rankAt(left)) ? left + 1 : left;
  }

  private precedes(index: number, time: number, rank: number): boolean {
    const own = this.timeAt(index);
    return own < time || (own === time && this.rankAt(index) < rank);
  }

  private timeAt(index: number): number {
    return this.times[(index * Entry.Words) >> 1];
  }

  private rankAt(index: number): number {
    return this.entries[index * Entry.Words + Entry.Rank];
  }

  private put(index: number, time: number, rank: number): void {
    this.times[(index * Entry.Words) >> 1] = time;
    this.entries[index * Entry.Words + Entry.Rank] = rank;
  }
}
