// Checks a caller's options, and turns them into a job and its windows.

import { availableParallelism } from "node:os";
import { synthesizedKinds } from "../../synth/events.js";
import { type ItraceOptions, ItraceSyntaxError, parseItrace } from "../../synth/itrace-options.js";
import { remembersThreads } from "../../synth/synthesizer.js";
import { ItraceError } from "../base/errors.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import type { OutputSpec } from "../output/formats.js";
import { withAddedStacks } from "../output/perf-data/added-stacks.js";
import { withIdentifier } from "../output/perf-data/identifiers.js";
import { dependsOnEarlierLines } from "../output/text/earlier-lines.js";
import { asksFor, type Field, type ShownRecords } from "../output/text/fields.js";
import { Feature, sampleTimesOf } from "../perf-data/features.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import { RecordClass } from "../scan/record-index.js";
import type { Scan } from "../scan/scan.js";
import { ALL_TIME, type MomentRange, parseTimeRanges } from "../scan/time-ranges.js";
import type { Job, Selection, Window } from "../session/job.js";
import { planWindows, windowsOfShard, withStateWindows } from "../session/plan.js";
import { traceContentsOf, withSynthesizedEvents } from "../session/synthesized-attrs.js";
import { workersThatFit } from "../session/workers/address-space.js";
import type { InjectOptions, RunOptions, SampleOptions } from "./options.js";

const DEFAULT_ITRACE = "cre";
const MAX_JOBS = 256;
/** A worker takes as long to start and warm up as a few windows take to decode. */
const WINDOWS_PER_WORKER = 3;

const SHOWN_CLASSES: Record<ShownRecords, number> = {
  mmap: RecordClass.State,
  task: RecordClass.State | RecordClass.Life,
  switch: RecordClass.Other,
};

export function itraceOptionsOf(itrace: string | false = DEFAULT_ITRACE): ItraceOptions {
  try {
    return parseItrace(itrace || "");
  } catch (error) {
    if (!(error instanceof ItraceSyntaxError)) throw error;
    throw new ItraceError("USAGE", `bad --itrace '${itrace}': ${error.message}`);
  }
}

/** Whether the recording's trace can be decoded with times. */
export function hasTimeStamps({ isTimed, trace }: Scan): boolean {
  return isTimed && trace?.conversion !== undefined;
}

export function jobOf(scan: Scan, images: ImageStoreOptions, given: InjectOptions, output: OutputSpec): Job {
  const makesEvents = Boolean(given.events?.length);
  const options = itraceOptionsOf(given.itrace ?? (makesEvents ? "" : undefined));
  const prints = (field: Field): boolean => output.format === "text" && asksFor(field, output.text);
  const emitsCallEvents =
    makesEvents || output.format === "followed" || (output.format === "reduced" && output.readsCallEvents);
  options.depths ||= emitsCallEvents || prints("callindent");
  options.marksBounds = given.marksBounds === true;
  options.ipc ||= prints("ipc");
  const trace = given.itrace === false ? undefined : scan.trace;
  if (trace?.hasBranches && !trace.hasTnt) options.quick ||= 1;
  const isTimeless = options.timeless || !trace || !hasTimeStamps(scan);
  const kinds = trace ? synthesizedKinds(options, given.returnEvent ?? options.returns, traceContentsOf(trace)) : [];
  const isInjecting = output.format === "perf-data";
  const recorded = scan.attrs.map((attr, index) => {
    const withStacks = trace && attr.type !== trace.attr.type ? withAddedStacks(attr, options) : attr;
    return trace && isInjecting ? withIdentifier(withStacks, BigInt(index + 1)) : withStacks;
  });
  const { events, indexes } = trace
    ? withSynthesizedEvents(recorded, kinds, trace, options, isTimeless)
    : { events: recorded, indexes: {} };
  return {
    scan,
    images,
    options,
    decoding: !trace ? "none" : isTimeless ? "timeless" : "timed",
    events,
    indexes,
    selection: selectionOf(given),
    recordClasses: recordClassesOf(options, output),
    strips: isInjecting && given.strip === true,
    output: withTracingData(output, scan),
    emitsCallEvents,
  };
}

function recordClassesOf(options: ItraceOptions, output: OutputSpec): number {
  if (output.format === "perf-data") return RecordClass.All;
  const shown = output.format === "text" ? (output.text.shown ?? []) : [];
  const needed = RecordClass.Sample | RecordClass.Error | (remembersThreads(options) ? RecordClass.Life : 0);
  return shown.reduce((classes, name) => classes | SHOWN_CLASSES[name], needed);
}

function withTracingData(output: OutputSpec, { features }: Scan): OutputSpec {
  if (output.format !== "text") return output;
  return { ...output, text: { ...output.text, tracingData: features.get(Feature.TracingData) } };
}

/** Picks some of the planned windows, and keeps their order. */
export type WindowChoice = (windows: readonly Window[]) => readonly Window[];

export function windowsOf(job: Job, { time, shard, windowBytes }: RunOptions, choose?: WindowChoice): Window[] {
  if (shard && !(isCount(shard.index) && isCount(shard.count) && shard.index <= shard.count)) {
    throw new ItraceError("USAGE", `bad shard ${shard.index}/${shard.count}: expected K/N, with K from 1 to N`);
  }
  const all = planWindows(job, time === undefined ? [ALL_TIME] : rangesOf(job, time), windowBytes);
  const own = shard ? windowsOfShard(all, shard) : all;
  const windows = job.output.format === "perf-data" ? withStateWindows(own) : (choose?.(own) ?? own);
  return windows.map((window, index) => ({ ...window, isLast: index === windows.length - 1 }));
}

/** 0 if the calling thread should do the work itself. */
export function workerCountOf(
  job: Job,
  windows: readonly Window[],
  { jobs = availableParallelism(), windowBytes }: RunOptions,
): number {
  if (!isCount(jobs)) throw new ItraceError("USAGE", `bad number of jobs ${jobs}: expected a whole number from 1`);
  // Which samples are skipped is only known once all before them are made.
  if (job.options.skip > 0) return 0;
  // So are the cycles since the last sample, and a log has one writer.
  if (job.options.ipc || job.options.log) return 0;
  if (job.output.format === "text" && dependsOnEarlierLines(job.output.text)) return 0;
  const substantial = windows.filter((window) => window.bytes >= 16 * 1024).length;
  const worthwhile = windowBytes === undefined ? Math.floor(substantial / WINDOWS_PER_WORKER) : windows.length;
  const wanted = Math.min(jobs, worthwhile, MAX_JOBS);
  const count = wanted > 1 ? Math.min(wanted, workersThatFit()) : 0;
  return count > 1 ? count : 0;
}

function rangesOf({ scan, decoding }: Job, time: string): MomentRange[] {
  const origin = new TimeOrigin(scan.originSeconds);
  // As in perf, percentages are of the span in the header. Records of other tasks may begin long before the trace.
  const { first = 0n, last = 0n } = sampleTimesOf(scan.features) ?? {};
  const span = first > 0n && first < last ? { start: origin.relative(first), end: origin.relative(last) } : scan.span;
  const ranges = parseTimeRanges(time, origin, span);
  if (scan.isTimed && decoding !== "timeless") return ranges;
  throw new ItraceError("USAGE", "--time needs time stamps, and this trace is decoded without them");
}

function selectionOf({ cpus, pids, tids, symbols, comms, dsos }: SampleOptions): Selection {
  const setOf = <T>(list: readonly T[] | undefined) => list && new Set(list);
  return {
    cpus: setOf(cpus),
    pids: setOf(pids),
    tids: setOf(tids),
    symbols: setOf(symbols),
    comms: setOf(comms),
    dsos: setOf(dsos),
  };
}

function isCount(value: number): boolean {
  return Number.isInteger(value) && value >= 1;
}
