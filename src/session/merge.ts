import type { FlowBatch } from "../../decoder/flow.js";
import type { FlowDecoder } from "../../decoder/flow-decoder.js";
import type { Run } from "../../synth/synthesizer.js";

/** One queue's decoder, with the rows that it has ready. */
export class Lane implements Run {
  at = 0;
  end = 0;
  context = 0;
  /** That of the row at `at`, as of the last merge. */
  time = Number.NEGATIVE_INFINITY;

  constructor(
    readonly queue: number,
    readonly rows: FlowBatch,
    readonly decoder: FlowDecoder,
  ) {}
}

/** Merges lanes by time, and by queue where times are equal. It hands out runs of rows where they lie, without copying. */
export class Merge {
  /** A binary heap, with the earliest lane first. */
  private readonly heap: Lane[];

  /** `firstRowCount` rows are decoded at once, shared among the lanes. */
  constructor(
    lanes: readonly Lane[],
    private readonly rowCount: number,
    firstRowCount: number,
  ) {
    let left = firstRowCount;
    this.heap = lanes.filter((lane) => {
      lane.decoder.fill(Math.max(left, rowCount));
      left -= lane.rows.length;
      lane.time = lane.rows.time[0];
      return lane.rows.length > 0;
    });
    for (let index = (this.heap.length >> 1) - 1; index >= 0; index--) this.sink(index);
  }

  /** The next run of rows before the tick `limit`, if there is one. Its consumer need not finish it. */
  next(limit: number): Run | undefined {
    const { heap } = this;
    if (heap.length > 0) this.settleFirst();
    if (heap.length === 0) return undefined;
    const lane = heap[0];
    if (lane.time >= limit) return undefined;
    const rival = heap.length > 2 && isBefore(heap[2], heap[1]) ? heap[2] : heap.length > 1 ? heap[1] : undefined;
    // Times are whole ticks, so a lane that wins ties may run one tick further.
    const stop = rival ? Math.min(limit, rival.time + (lane.queue < rival.queue ? 1 : 0)) : limit;
    const { time, length } = lane.rows;
    lane.end = time[length - 1] < stop ? length : firstReaching(time, lane.at, length - 1, stop);
    return lane;
  }

  private settleFirst(): void {
    const { heap } = this;
    const lane = heap[0];
    if (lane.at === lane.rows.length) {
      lane.at = 0;
      if (!lane.decoder.fill(this.rowCount)) {
        heap[0] = heap[heap.length - 1];
        heap.pop();
      }
    }
    lane.time = lane.rows.time[lane.at];
    this.sink(0);
  }

  private sink(from: number): void {
    const { heap } = this;
    for (let index = from, child = 2 * from + 1; child < heap.length; index = child, child = 2 * child + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      const lane = heap[index];
      if (!isBefore(heap[child], lane)) return;
      heap[index] = heap[child];
      heap[child] = lane;
    }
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

function isBefore(a: Lane, b: Lane): boolean {
  return a.time < b.time || (a.time === b.time && a.queue < b.queue);
}
