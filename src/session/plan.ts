import type { ItraceOptions } from "../../synth/itrace-options.js";
import { needsWindowState } from "../../synth/synthesizer.js";
import { Timebase } from "../../synth/timebase.js";
import { FileSource } from "../base/byte-source.js";
import type { Moment } from "../machine/history.js";
import { PsbIndex } from "../scan/queues/psb-index.js";
import { RecordIndex, type RecordRange } from "../scan/record-index.js";
import type { Scan } from "../scan/scan.js";
import type { MomentRange } from "../scan/time-ranges.js";
import type { Job, QueueSlice, Window } from "./job.js";
import { mayHoldSelected } from "./selection.js";

export interface Shard {
  /** From 1. */
  readonly index: number;
  readonly count: number;
}

/** A moment at which the work can be cut, with the bytes since the mark before it in the same source. */
interface Mark {
  readonly moment: Moment;
  readonly bytes: number;
}

const KB = 1024;
/**
 * A worker holds the output of a window until the windows before it are written, so windows are sized by their lines.
 */
const LINES_PER_WINDOW = 128 * KB;

/** Cuts a job into windows, by its input and options alone: the output must not depend on the number of workers. */
export function planWindows(job: Job, ranges: readonly MomentRange[], windowBytes = usualWindowBytes(job)): Window[] {
  const { file, queues, trace, recordRanges } = job.scan;
  const source = FileSource.of(file);
  const indexes = trace && job.decoding !== "none" ? PsbIndex.forAll(source, queues, trace) : [];
  const finder = new RecordIndex(recordRanges, job.recordClasses);
  const timebase = job.decoding === "timed" && trace?.conversion ? new Timebase(trace.conversion) : undefined;
  const cut = (range: MomentRange): Window[] => {
    const selected = timebase ? indexes.filter(({ queue }) => mayHoldSelected(job.selection, queue)) : [];
    const stride = windowBytes / Math.min(selected.length, 64);
    const traceMarks = timebase ? selected.flatMap((index) => marksOfQueue(index, range, timebase, stride)) : [];
    return cutAtMarks(range, [...finder.within(range.start, range.end).map(markOfRecords), ...traceMarks], windowBytes);
  };
  if (job.decoding === "timeless") return planTimeless(job, indexes, cut, windowBytes);
  return ranges.flatMap((range, index) =>
    cut(range).map((window, at) => ({ ...window, followsGap: index > 0 && at === 0 })),
  );
}

/** The windows of a shard: those that start within its share of the bytes. */
export function windowsOfShard(windows: readonly Window[], { index, count }: Shard): Window[] {
  const total = windows.reduce((sum, window) => sum + window.bytes, 0);
  let before = 0;
  return windows.filter((window) => {
    const share = Math.min(Math.floor((before * count) / (total || 1)), count - 1);
    before += window.bytes;
    return share === index - 1;
  });
}

/** Adds windows that supply the mappings and names from whatever was left out before and between `windows`. */
export function withStateWindows(windows: readonly Window[]): Window[] {
  let covered = Number.NEGATIVE_INFINITY;
  return windows.flatMap((window) => {
    const missing: Window[] =
      window.start > covered ? [{ start: covered, end: window.start, isStateOnly: true, bytes: 0 }] : [];
    covered = window.end;
    return [...missing, window];
  });
}

function usualWindowBytes({ options, scan }: Job): number {
  // A worker that waits for window state holds all the rows of a window, or of two.
  const most = needsWindowState(options) ? 256 * KB : largestWindowBytes(scan);
  const byOutput = Math.max(32 * KB, Math.min(most, LINES_PER_WINDOW / linesPerTraceByte(options)));
  // Each queue is decoded from the PSB before the window. Many queues need larger windows to make up for that.
  return Math.floor(Math.max(byOutput, Math.min(scan.queues.length, 64) * (byOutput / 8)));
}

/** Each window has a fixed cost, so a long trace gets larger ones, as long as there are enough to share out. */
function largestWindowBytes({ queues }: Scan): number {
  const traceBytes = queues.reduce((sum, { size }) => sum + size, 0);
  return Math.max(512 * KB, Math.min(2048 * KB, traceBytes / 32));
}

/** As in ordinary programs, where a byte of trace stands for about six instructions. */
function linesPerTraceByte(options: ItraceOptions): number {
  const { branches, calls, returns, instructions, period } = options;
  const branchLines = !branches ? 0 : calls || returns ? 0.5 : 1;
  const linesPerSample = 1 + Math.min(options.callchainDepth, 16) / 2 + options.lastBranchDepth / 4;
  return branchLines + (instructions ? (6 / period.length) * linesPerSample : 0);
}

function markOfRecords(recordRange: RecordRange): Mark {
  return { moment: recordRange.last + 1, bytes: recordRange.recordBytes };
}

/** The marks are the first moments that a PSB serves, so a cut at one wastes no decoding in its own queue. */
function marksOfQueue(index: PsbIndex, range: MomentRange, timebase: Timebase, stride: number): Mark[] {
  const { size } = index.source;
  const end = Math.min(index.positionFor(timebase.firstTickAt(range.end)) + 1, size);
  const marks: Mark[] = [];
  let position = index.positionFor(timebase.firstTickAt(range.start));
  let moment = range.start;
  for (let psb = index.times.next(position, end); psb; psb = index.times.next(Math.ceil(position + stride), end)) {
    moment = timebase.nanoseconds(PsbIndex.firstTickServedBy(psb)) + 1;
    marks.push({ moment, bytes: psb.position - position });
    position = psb.position;
  }
  marks.push({ moment, bytes: end - position });
  return marks;
}

function cutAtMarks(range: MomentRange, marks: Mark[], windowBytes: number): Window[] {
  const windows: Window[] = [];
  let { start } = range;
  let bytes = 0;
  for (const mark of marks.sort((a, b) => (a.moment < b.moment ? -1 : Number(a.moment > b.moment)))) {
    bytes += mark.bytes;
    if (bytes < windowBytes || mark.moment <= start || mark.moment >= range.end) continue;
    windows.push({ start, end: mark.moment, bytes });
    start = mark.moment;
    bytes = 0;
  }
  windows.push({ start, end: range.end, bytes });
  return windows;
}

/** Without times, a thread's trace is placed just before its exit, when all that it ever mapped is known. */
function planTimeless(
  job: Job,
  indexes: PsbIndex[],
  cut: (range: MomentRange) => Window[],
  windowBytes: number,
): Window[] {
  const exits = new Map<number, Moment>();
  for (const change of job.scan.sideband.changes) if (change.kind === "exit") exits.set(change.task.tid, change.moment);
  const ordered = indexes
    .map((index, queue) => ({
      index,
      queue,
      moment: index.queue.moment ?? ((index.queue.cpu < 0 && exits.get(index.queue.tid)) || Number.MAX_VALUE),
    }))
    .filter(({ index }) => mayHoldSelected(job.selection, index.queue))
    .sort((a, b) => a.moment - b.moment);
  let start = Number.NEGATIVE_INFINITY;
  const windows = ordered.flatMap(({ index, queue, moment }) => {
    const records = moment > start ? cut({ start, end: moment }) : [];
    start = moment;
    const slices = slicesOf(index, windowBytes).map(([from, to]): QueueSlice => ({ queue, from, to, moment }));
    const bytesOf = ({ from, to }: QueueSlice): number => Math.min(to, index.source.size) - from;
    return [...records, ...slices.map((slice) => ({ start, end: start, slice, bytes: bytesOf(slice) }))];
  });
  return [...windows, ...cut({ start, end: Number.POSITIVE_INFINITY })];
}

function slicesOf(index: PsbIndex, windowBytes: number): [from: number, to: number][] {
  const slices: [number, number][] = [];
  for (let from = 0; from < index.source.size; ) {
    const to = index.psbs.next(from + windowBytes, index.source.size)?.position ?? Number.POSITIVE_INFINITY;
    slices.push([from, to]);
    from = to;
  }
  return slices;
}
