import type { FlowBatch } from "../../decoder/flow.js";
import type { FlowDecoder } from "../../decoder/flow-decoder.js";
import type { SampleBatch, ThreadContext } from "../sample-batch.js";
import type { BranchCopier } from "./branch-copier.js";
import type { LaneHeap } from "./lane-heap.js";

/** Consecutive rows of one queue that come before the next row of any other. */
export interface Run {
  readonly queue: number;
  readonly rows: FlowBatch;
  /** The next row. Whoever consumes rows moves it on. */
  at: number;
  end: number;
  /** The token of the last `RowKind.Context` row. Whoever consumes rows keeps it up to date. */
  context: number;
}

/** One queue's decoder, with the rows that it has ready. */
export class Lane implements Run {
  at = 0;
  end = 0;
  context = 0;

  constructor(
    readonly queue: number,
    readonly rows: FlowBatch,
    readonly decoder: FlowDecoder,
  ) {}

  /** Decodes about `rowCount` more once all are used. */
  hasRows(rowCount: number): boolean {
    if (this.at < this.rows.length) return true;
    this.at = 0;
    return this.decoder.fill(rowCount);
  }

  /** Makes it a run of its next row, and of those after that which come before the tick `stop`. */
  endBefore(stop: number): void {
    const { time, length } = this.rows;
    this.end = time[length - 1] < stop ? length : firstReaching(time, this.at, length - 1, stop);
  }
}

/** Merges lanes by time, and by queue where times are equal. It hands out runs of rows where they lie, without copying. */
export class Merge {
  /** The lane of the last run, whose consumer has moved it on. */
  private lent: Lane | undefined;

  /** `firstRowCount` rows are decoded at once, shared among the lanes, which are in the order of their queues. */
  constructor(
    private readonly lanes: readonly Lane[],
    private readonly heap: LaneHeap,
    private readonly contexts: readonly ThreadContext[],
    private readonly rowCount: number,
    firstRowCount: number,
  ) {
    let left = firstRowCount;
    for (const { decoder, rows } of lanes) {
      decoder.fill(Math.max(left, rowCount));
      left -= rows.length;
    }
    heap.reset(lanes.map(({ rows }) => rows));
  }

  /** The next run of rows before the tick `limit`, if there is one. Its consumer need not finish it. */
  next(limit: number): Run | undefined {
    const { heap, lent } = this;
    if (lent) this.settle(lent);
    this.lent = undefined;
    if (heap.size === 0) return undefined;
    const lane = this.lanes[heap.first];
    lane.at = heap.at;
    if (lane.rows.time[lane.at] >= limit) return undefined;
    lane.endBefore(Math.min(limit, heap.turnEnd));
    this.lent = lane;
    return lane;
  }

  /**
   * In place of consuming the last span: samples the branches of all queues in their order, up to the tick `limit` or a
   * row of another kind. Busy queues alternate every few rows, so this is much faster than span by span.
   */
  sampleBranches(merger: BranchCopier, limit: number, batch: SampleBatch): void {
    const { heap } = this;
    merger.copy(heap, limit, batch);
    this.lent = this.lanes[heap.first];
    this.lent.at = heap.at;
  }

  /**
   * Lets the queue of the last span go on out of order: `follow` gets its rows before the tick `limit`, whatever the
   * other queues have, for as long as it returns true.
   */
  runAhead(limit: number, follow: (run: Run) => boolean): void {
    const lane = this.heap.size > 1 ? this.lent : undefined;
    while (lane?.hasRows(this.rowCount) && lane.rows.time[lane.at] < limit) {
      lane.endBefore(limit);
      if (!follow(lane)) return;
    }
  }

  private settle(lane: Lane): void {
    if (!lane.hasRows(this.rowCount)) return this.heap.removeFirst();
    this.heap.moveFirst(lane.rows, lane.at, lane.context, this.contexts[lane.context].isSelected);
  }
}

/** The first row after `first` whose time is not before `stop`, as that of `last` is not. Runs may be short or long. */
function firstReaching(time: Float64Array, first: number, last: number, stop: number): number {
  let end = first + 1;
  for (let step = 1; end <= last && time[end] < stop; ) {
    const leaps = end + step <= last && time[end + step] < stop;
    end += leaps ? step + 1 : 1;
    step = leaps ? 2 * step : Math.max(step >> 2, 1);
  }
  return end;
}
