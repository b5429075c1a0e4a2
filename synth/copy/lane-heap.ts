import type { Arena } from "../../decoder/arena.js";
import type { FlowBatch } from "../../decoder/flow.js";
import { Entry, Standing } from "./registers.js";

/**
 * Lanes of rows in a binary heap, by the time of their next row and then by their rank. It lies in an arena, so that
 * branches.as.ts can merge them too.
 */
export class LaneHeap {
  size = 0;
  entries: Int32Array = new Int32Array(0);
  standings: Int32Array = new Int32Array(0);
  private times: Float64Array = new Float64Array(0);

  constructor(private readonly arena: Arena) {}

  /** Starts with the first row of each lane that has any. That row is never a branch. */
  reset(lanes: readonly FlowBatch[]): void {
    const size = lanes.length;
    if (size * Entry.Words > this.entries.length) {
      this.entries = this.arena.allocate<Int32Array>(Int32Array, 2 * size * Entry.Words);
      this.standings = this.arena.allocate<Int32Array>(Int32Array, 2 * size * Standing.Words);
      this.times = new Float64Array(this.entries.buffer, this.entries.byteOffset, this.entries.length / 2);
    }
    this.size = 0;
    lanes.forEach((rows, rank) => {
      if (rows.length === 0) return;
      this.place(rank, rows, 0, 0, false);
      this.put(this.size++, rows.time[0], rank);
    });
    for (let index = (this.size >> 1) - 1; index >= 0; index--)
      this.sink(index, this.timeAt(index), this.rankAt(index));
  }

  /** The rank of the earliest lane. */
  get first(): number {
    return this.entries[Entry.Rank];
  }

  /** The next row of the earliest lane. */
  get at(): number {
    return this.standings[this.first * Standing.Words + Standing.At];
  }

  /** The first tick at which the earliest lane must give way. Times are whole, so one that wins ties gets a tick more. */
  get turnEnd(): number {
    if (this.size === 1) return Number.POSITIVE_INFINITY;
    const rival = this.earlierChildOf(0);
    return this.timeAt(rival) + (this.first < this.rankAt(rival) ? 1 : 0);
  }

  /** Says where the earliest lane now stands, and lets it sink to its place. */
  moveFirst(rows: FlowBatch, at: number, context: number, isSelected: boolean): void {
    this.place(this.first, rows, at, context, isSelected);
    this.sink(0, rows.time[at], this.first);
  }

  removeFirst(): void {
    this.size--;
    this.sink(0, this.timeAt(this.size), this.rankAt(this.size));
  }

  private place(rank: number, rows: FlowBatch, at: number, context: number, isSelected: boolean): void {
    const { standings } = this;
    const standing = rank * Standing.Words;
    standings[standing + Standing.Address] = rows.address;
    standings[standing + Standing.Capacity] = rows.capacity;
    standings[standing + Standing.Length] = rows.length;
    standings[standing + Standing.At] = at;
    standings[standing + Standing.Context] = context;
    standings[standing + Standing.Selection] = isSelected ? -1 : 0;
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
