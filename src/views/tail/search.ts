// Goes backwards through the windows in which each thread ran, and decodes only as many as its last steps need.

import { cached } from "../../../decoder/memory/cached.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import { threadKey } from "../../../synth/stacks/call-event-log.js";
import type { Scan } from "../../scan/scan.js";
import type { MomentRange } from "../../scan/time-ranges.js";
import { joined, NO_STEPS, type Steps, type ThreadEnd } from "./steps.js";
import type { WindowSteps } from "./steps-reducer.js";

/** How far the search goes back from a thread's end, in bytes of trace. A loop may run for hours without a call. */
export const MAX_SEARCH_BYTES = 1 << 22;

/** What the search needs to know of a window. */
interface SearchedWindow extends MomentRange {
  readonly bytes: number;
  readonly slice?: { readonly queue: number };
}

export interface FoundThread {
  steps: Steps;
  end: ThreadEnd | undefined;
  /** The index of the window that has its end. */
  endWindow: number;
  /** The indexes of the windows that are still to be read for it, ascending. */
  readonly windows: number[];
  searchedBytes: number;
}

export class BackwardSearch {
  readonly threads = new Map<number, FoundThread>();
  private readonly decoded = new Map<number, WindowSteps>();
  private readonly scheduled: ReadonlyMap<number, number[]>;
  /** How many windows a thread may ask for in the next round. */
  private stride = 1;

  constructor(
    private readonly scan: Scan,
    private readonly windows: readonly SearchedWindow[],
    private readonly count: number,
    /** The keys of the threads that are expected. Any other that turns up is followed too. */
    expected: Iterable<number>,
  ) {
    this.scheduled = windows.some(({ slice }) => slice) ? new Map() : scheduledWindows(scan, windows);
    for (const key of expected) this.addThread(key);
  }

  /** The indexes of the windows to decode next, ascending. Empty once the search is over. */
  nextRound(): number[] {
    const isFirst = this.stride === 1;
    const wanted = new Set(isFirst && this.windows.length > 0 ? [this.windows.length - 1] : []);
    for (const [key, thread] of this.threads) {
      this.takeDecoded(key, thread);
      if (!this.isDone(thread)) for (const index of thread.windows.slice(-this.stride)) wanted.add(index);
    }
    this.stride *= 2;
    return [...wanted].filter((index) => !this.decoded.has(index)).sort((a, b) => a - b);
  }

  add(index: number, found: WindowSteps): void {
    this.decoded.set(index, found);
    for (const key of found.keys()) this.addThread(key);
  }

  private addThread(key: number): void {
    if (this.threads.has(key)) return;
    const windows = [...(this.scheduled.get(key) ?? this.windowsOfQueues(key))];
    this.threads.set(key, { steps: NO_STEPS, end: undefined, endWindow: -1, windows, searchedBytes: 0 });
  }

  /** For a thread that no switch record places. */
  private windowsOfQueues(key: number): number[] {
    const isOwn = ({ slice }: SearchedWindow): boolean => {
      const queue = slice && this.scan.queues[slice.queue];
      return !queue || queue.cpu >= 0 || queue.tid === key;
    };
    return this.windows.flatMap((window, index) => (isOwn(window) ? index : []));
  }

  private takeDecoded(key: number, thread: FoundThread): void {
    for (let index = thread.windows.at(-1); index !== undefined; index = thread.windows.at(-1)) {
      const window = this.decoded.get(index);
      if (!window || this.isDone(thread)) return;
      thread.windows.pop();
      const found = window.get(key);
      if (found?.end && !thread.end) {
        thread.end = thread.steps.before.gapAfter ? { ...found.end, ending: "gap" } : found.end;
        thread.endWindow = index;
      }
      if (found) thread.steps = joined(found, thread.steps);
      if (thread.end) thread.searchedBytes += this.windows[index].bytes;
    }
  }

  private isDone({ end, steps, searchedBytes }: FoundThread): boolean {
    return end !== undefined && (steps.steps.length >= this.count || searchedBytes >= MAX_SEARCH_BYTES);
  }
}

/** By the key of each thread, the indexes of the windows in which it was on a processor, ascending. */
function scheduledWindows({ sideband, queues }: Scan, windows: readonly SearchedWindow[]): Map<number, number[]> {
  const found = new Map<number, Set<number>>();
  const ends = Float64Array.from(windows, ({ end }) => end);
  for (const [cpu, { earliest, latest, tids }] of queues.some(({ cpu }) => cpu >= 0) ? sideband.schedules : []) {
    for (const [stay, tid] of tids.entries()) {
      if (tid < 0) continue;
      const indexes = cached(found, threadKey({ tid, cpu }), () => new Set());
      const until = latest[stay + 1] ?? Number.POSITIVE_INFINITY;
      for (let index = countUpTo(ends, earliest[stay]); windows[index]?.start <= until; index++) indexes.add(index);
    }
  }
  return new Map(Array.from(found, ([key, indexes]) => [key, [...indexes].sort((a, b) => a - b)]));
}
