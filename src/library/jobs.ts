// Checks a caller's options, and turns them into a job and its windows.

import { availableParallelism } from "node:os";
import { synthesizedKinds } from "../../synth/events.js";
import { type ItraceOptions, ItraceSyntaxError, parseItrace } from "../../synth/itrace-options.js";
import { remembersThreads } from "../../synth/synthesizer.js";
import { ItraceError } from "../errors.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import type { OutputSpec } from "../output/formats.js";
import { withIdentifier } from "../output/perf-data/identifiers.js";
import { RecordClass } from "../session/extents.js";
import type { Job, Selection, Window } from "../session/job.js";
import { planWindows, windowsOfShard, withStateWindows } from "../session/plan.js";
import type { Survey } from "../session/survey.js";
import { withSynthesizedEvents } from "../session/synthesized-attrs.js";
import { TimeOrigin } from "../session/time-origin.js";
import { ALL_TIME, type MomentRange, parseTimeRanges } from "../session/time-ranges.js";
import type { RunOptions, SampleOptions } from "./options.js";

const DEFAULT_ITRACE = "cre";
const MAX_JOBS = 256;
/** A worker takes as long to start and warm up as a few windows take to decode. */
const WINDOWS_PER_WORKER = 3;

export function itraceOptionsOf(itrace: string | false = DEFAULT_ITRACE): ItraceOptions {
  try {
    return parseItrace(itrace || "");
  } catch (error) {
    if (!(error instanceof ItraceSyntaxError)) throw error;
    throw new ItraceError("USAGE", `bad --itrace '${itrace}': ${error.message}`);
  }
}

export function jobOf(survey: Survey, images: ImageStoreOptions, given: SampleOptions, output: OutputSpec): Job {
  const options = itraceOptionsOf(given.itrace);
  const trace = given.itrace === false ? undefined : survey.trace;
  const isTimeless = options.timeless || !survey.isTimed || !trace?.conversion;
  const kinds = synthesizedKinds(options, given.returnEvent ?? options.returns);
  const isInjecting = output.format === "perf-data";
  const recorded =
    trace && isInjecting ? survey.attrs.map((attr, index) => withIdentifier(attr, BigInt(index + 1))) : survey.attrs;
  const { events, indexes } = trace
    ? withSynthesizedEvents(recorded, kinds, trace, options, isTimeless)
    : { events: recorded, indexes: {} };
  return {
    survey,
    images,
    options,
    decoding: !trace ? "none" : isTimeless ? "timeless" : "timed",
    events,
    indexes,
    selection: selectionOf(given),
    recordClasses: isInjecting
      ? RecordClass.All
      : RecordClass.Sample | RecordClass.Error | (remembersThreads(options) ? RecordClass.Life : 0),
    output,
  };
}

export function windowsOf(job: Job, { time, shard, windowBytes }: RunOptions): Window[] {
  if (shard && !(isCount(shard.index) && isCount(shard.count) && shard.index <= shard.count)) {
    throw new ItraceError("USAGE", `bad shard ${shard.index}/${shard.count}: expected K/N, with K from 1 to N`);
  }
  const all = planWindows(job, time === undefined ? [ALL_TIME] : rangesOf(job, time), windowBytes);
  const own = shard ? windowsOfShard(all, shard) : all;
  return job.output.format === "perf-data" ? withStateWindows(own) : own;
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
  const substantial = windows.filter((window) => window.bytes >= 16 * 1024).length;
  const worthwhile = windowBytes === undefined ? Math.floor(substantial / WINDOWS_PER_WORKER) : windows.length;
  const count = Math.min(jobs, worthwhile, MAX_JOBS);
  return count > 1 ? count : 0;
}

function rangesOf({ survey, decoding }: Job, time: string): MomentRange[] {
  const ranges = parseTimeRanges(time, new TimeOrigin(survey.originSeconds), survey.span);
  if (survey.isTimed && decoding !== "timeless") return ranges;
  throw new ItraceError("USAGE", "--time needs time stamps, and this trace is decoded without them");
}

function selectionOf({ cpus, pids, tids, symbols }: SampleOptions): Selection {
  return {
    cpus: cpus && new Set(cpus),
    pids: pids && new Set(pids),
    tids: tids && new Set(tids),
    symbols: symbols && new Set(symbols),
  };
}

function isCount(value: number): boolean {
  return Number.isInteger(value) && value >= 1;
}
