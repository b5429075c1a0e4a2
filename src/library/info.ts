import { describeProblem } from "../machine/images/problem.js";
import type { Machine } from "../machine/machine.js";
import { openMachine } from "../machine/open-machine.js";
import { SampleType } from "../perf-data/attr.js";
import { cmdlineOf, cpuidOf, hostnameOf, osReleaseOf } from "../perf-data/features.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import type { Scan } from "../scan/scan.js";
import type { TraceSetup } from "../scan/trace-setup.js";
import { type Loss, lossesOf } from "./losses.js";
import { noticesOf } from "./notices.js";
import { scanInput } from "./open.js";
import type { OpenOptions, RecordingInput } from "./options.js";

/**
 * What a recording holds. It is plain JSON: times are seconds, as text, since a number cannot hold every nanosecond.
 */
export interface RecordingInfo {
  readonly file: string;
  readonly host: string | null;
  readonly kernel: string | null;
  readonly cpuid: string | null;
  readonly command: readonly string[] | null;
  readonly events: readonly string[];
  /** Of the first and the last record. */
  readonly time: { readonly start: string; readonly end: string } | null;
  /** Null without Intel PT. */
  readonly trace: TraceInfo | null;
  readonly threads: readonly { readonly pid: number; readonly tid: number; readonly name: string }[];
  readonly binaries: readonly BinaryInfo[];
  readonly notices: readonly string[];
  readonly losses: readonly Loss[];
  readonly damage: readonly { readonly offset: number; readonly message: string }[];
}

export interface TraceInfo {
  readonly mode: "full" | "snapshot" | "aux-sample";
  readonly scope: "per-cpu" | "per-thread";
  readonly levels: readonly ("user" | "kernel")[];
  readonly hasBranches: boolean;
  readonly returnCompression: boolean;
  /** The address filter. */
  readonly filter: string | null;
  /** Null for a trace that is decoded without times. */
  readonly clock: {
    readonly tscHz: number;
    /** Null without MTC packets. */
    readonly mtcPeriod: number | null;
    readonly isCycleAccurate: boolean;
  } | null;
  readonly queues: readonly QueueInfo[];
}

export interface QueueInfo {
  /** -1 for a queue that follows a thread. */
  readonly cpu: number;
  /** -1 for a queue that takes whatever runs. */
  readonly tid: number;
  readonly bytes: number;
  /** How often trace is missing between two parts of it. */
  readonly gaps: number;
}

export interface BinaryInfo {
  readonly path: string;
  readonly buildId: string | null;
  /** "no-code" is for a part of the kernel that has names alone, and "cut" for a jitdump that is damaged. */
  readonly status: "found" | "missing" | "mismatch" | "unreadable" | "no-code" | "cut" | "mangled";
  readonly foundAt: string | null;
  /** What is wrong, and how to supply the file. */
  readonly message: string | null;
}

/** Says what a recording holds, and which of its binaries are at hand. It decodes nothing. */
export async function describeRecording(input: RecordingInput, options: OpenOptions = {}): Promise<RecordingInfo> {
  const { data, scan, images } = await scanInput(input, options);
  const { features, trace } = scan;
  let closeMachine = (): void => {};
  try {
    const { machine, close } = openMachine(scan, images);
    closeMachine = close;
    return {
      file: scan.file.name,
      host: hostnameOf(features) ?? null,
      kernel: osReleaseOf(features) ?? null,
      cpuid: options.cpuid ?? cpuidOf(features) ?? null,
      command: cmdlineOf(features) ?? null,
      events: scan.attrs.map((attr) => attr.name),
      time: timeOf(scan),
      trace: trace ? traceOf(scan, trace) : null,
      threads: threadsOf(scan, machine),
      binaries: binariesOf(machine),
      notices: noticesOf(scan, images),
      losses: lossesOf(scan.losses),
      damage: scan.damage,
    };
  } finally {
    closeMachine();
    data.close();
  }
}

function timeOf({ isTimed, span, originSeconds }: Scan): RecordingInfo["time"] {
  if (!isTimed || span.start === span.end) return null;
  const seconds = (moment: number): string => {
    const digits = new TimeOrigin(originSeconds).absolute(moment).toString().padStart(10, "0");
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
  };
  return { start: seconds(span.start), end: seconds(span.end - 1) };
}

function traceOf({ attrs, queues, isTimed }: Scan, trace: TraceSetup): TraceInfo {
  const { info, attr, conversion, hasBranches, returnCompression, isCycleAccurate } = trace;
  const isSampled = attrs.some(({ sampleType }) => sampleType & SampleType.Aux);
  const tscHz = Math.round((1e9 * 2 ** info.timeShift) / info.timeMult);
  const mtcPeriod = attr.config & info.mtcBit ? trace.clock.mtcPeriod : null;
  return {
    mode: isSampled ? "aux-sample" : info.snapshotMode ? "snapshot" : "full",
    scope: info.perCpuMmaps ? "per-cpu" : "per-thread",
    levels: [...(attr.excludeUser ? [] : ["user" as const]), ...(attr.excludeKernel ? [] : ["kernel" as const])],
    hasBranches,
    returnCompression,
    filter: info.filter || null,
    clock: conversion && isTimed ? { tscHz, mtcPeriod, isCycleAccurate } : null,
    queues: queues.map(({ cpu, tid, size, gaps }) => ({ cpu, tid, bytes: size, gaps: gaps.length })),
  };
}

function threadsOf({ queues, sideband }: Scan, machine: Machine): RecordingInfo["threads"] {
  const statedPids = new Map([...machine.tids, ...queues.map((queue) => queue.tid)].map((tid) => [tid, -1]));
  for (const { pids, tids } of sideband.schedules.values()) {
    for (const [index, tid] of tids.entries()) statedPids.set(tid, pids[index]);
  }
  statedPids.delete(-1);
  return [...statedPids]
    .sort(([a], [b]) => a - b)
    .map(([tid, statedPid]) => {
      const { pid, comm } = machine.threadAt(statedPid, tid, Number.MAX_VALUE);
      return { pid, tid, name: comm };
    });
}

function binariesOf({ files }: Machine): BinaryInfo[] {
  const binaries = new Map<string, BinaryInfo>();
  for (const { name: path, buildId, isKernel, image } of files.all) {
    // The kernel's files tell that they lack code only when they are asked for some.
    if (isKernel) image.read(new Uint8Array(1), 0);
    const isAbout = (it: { path: string; buildId?: string }): boolean => it.path === path && it.buildId === buildId;
    const problem = image.problem ?? files.problems.find(isAbout);
    if (!problem && image.foundAt === undefined) continue;
    binaries.set(`${buildId}:${path}`, {
      path,
      buildId: buildId ?? null,
      status: problem?.kind ?? "found",
      foundAt: image.foundAt ?? problem?.foundPath ?? null,
      message: problem ? describeProblem(problem) : null,
    });
  }
  return [...binaries.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
