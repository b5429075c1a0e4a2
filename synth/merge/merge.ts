import type { FlowDecoder } from "../../decoder/flow/decoder.js";
import type { RowBatch } from "../../decoder/flow/rows.js";
import type { SampleBatch, ThreadContext } from "../samples/sample-batch.js";
import type { BranchMerger } from "./branch-merger.js";
import type { QueueHeap } from "./queue-heap.js";

/** Consecutive rows of one queue that come before the next row of any other. */
export interface RowSpan {
  readonly queue: number;
  readonly rows: RowBatch;
  /** The next row. Whoever consumes rows moves it on. */
  at: number;
  end: number;
  /** The token of the last `RowKind.Context` row. Whoever consumes rows keeps it up to date. */
  context: number;
}

/** One queue's decoder, with the rows that it has ready. */
export class QueueDecoder implements RowSpan {
  at = 0;
  end = 0;
  context = 0;

  constructor(
    readonly queue: number,
    readonly rows: RowBatch,
    readonly flow: FlowDecoder,
  ) {}

  /** Decodes about `rowCount` more once all are used. */
  hasRows(rowCount: number): boolean {
    if (this.at < this.rows.length) return true;
    this.at = 0;
    return this.flow.fill(rowCount);
  }

  /** Makes it a span of its next row, and of those after that which come before the tick `stop`. */
  endBefore(stop: number): void {
    const { time, length } = this.rows;
    this.end = time[length - 1] < stop ? length : firstReaching(time, this.at, length - 1, stop);
  }
}

/**
 * Merges queues by time, and by their order where times are equal. It hands out spans of rows where they lie, without
 * copying.
 */
export class Merge {
  /** The queue of the last span, whose consumer has moved it on. */
  private current: QueueDecoder | undefined;

  /** `firstRowCount` rows are decoded at once, shared among the decoders, which are in the order of their queues. */
  constructor(
    private readonly decoders: readonly QueueDecoder[],
    private readonly heap: QueueHeap,
    private readonly contexts: readonly ThreadContext[],
    private readonly rowCount: number,
    firstRowCount: number,
  ) {
    let left = firstRowCount;
    for (const { flow, rows } of decoders) {
      flow.fill(Math.max(left, rowCount));
      left -= rows.length;
    }
    heap.reset(decoders.map(({ rows }) => rows));
  }

  /** The next span of rows before the tick `limit`, if there is one. Its consumer need not finish it. */
  next(limit: number): RowSpan | undefined {
    const { heap, current } = this;
    if (current) this.settle(current);
    this.current = undefined;
    if (heap.size === 0) return undefined;
    const decoder = this.decoders[heap.first];
    decoder.at = heap.at;
    if (decoder.rows.time[decoder.at] >= limit) return undefined;
    decoder.endBefore(Math.min(limit, heap.spanEnd));
    this.current = decoder;
    return decoder;
  }

  /**
   * In place of consuming the last span: samples the branches of all queues in their order, up to the tick `limit` or a
   * row of another kind. Busy queues alternate every few rows, so this is much faster than span by span.
   */
  sampleBranches(merger: BranchMerger, limit: number, batch: SampleBatch): void {
    const { heap } = this;
    merger.merge(heap, limit, batch);
    this.current = this.decoders[heap.first];
    this.current.at = heap.at;
  }

  /**
   * Lets the queue of the last span go on out of order: `follow` gets its rows before the tick `limit`, whatever the
   * other queues have, for as long as it returns true.
   */
  runAhead(limit: number, batch: SampleBatch, follow: (span: RowSpan, batch: SampleBatch) => boolean): void {
    const decoder = this.heap.size > 1 ? this.current : undefined;
    while (decoder?.hasRows(this.rowCount) && decoder.rows.time[decoder.at] < limit) {
      decoder.endBefore(limit);
      if (!follow(decoder, batch)) return;
    }
  }

  private settle(decoder: QueueDecoder): void {
    if (!decoder.hasRows(this.rowCount)) return this.heap.removeFirst();
    this.heap.moveFirst(decoder.rows, decoder.at, decoder.context, this.contexts[decoder.context].isSelected);
  }
}

/**
 * The first row after `first` whose time is not before `stop`, as that of `last` is not. Spans may be short or long.
 */
function firstReaching(time: Float64Array, first: number, last: number, stop: number): number {
  let end = first + 1;
  for (let step = 1; end <= last && time[end] < stop; ) {
    const leaps = end + step <= last && time[end + step] < stop;
    end += leaps ? step + 1 : 1;
    step = leaps ? 2 * step : Math.max(step >> 2, 1);
  }
  return end;
}
