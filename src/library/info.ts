import { describeProblem } from "../machine/images/image.js";
import type { Machine } from "../machine/machine.js";
import { openMachine } from "../machine/open-machine.js";
import { SampleType } from "../perf-data/attr.js";
import { cmdlineOf, cpuidOf, hostnameOf, osReleaseOf } from "../perf-data/features.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import type { Survey } from "../session/survey.js";
import type { TraceSetup } from "../session/trace-setup.js";
import type { BinaryInfo, RecordingInfo, TraceInfo } from "./info-types.js";
import { surveyInput } from "./input.js";
import { noticesOf } from "./notices.js";
import type { OpenOptions, RecordingInput } from "./open-options.js";

/** Says what a recording holds, and which of its binaries are at hand. It decodes nothing. */
export async function describeRecording(input: RecordingInput, options: OpenOptions = {}): Promise<RecordingInfo> {
  const { data, survey, images } = await surveyInput(input, options);
  const { features, trace } = survey;
  let closeMachine = (): void => {};
  try {
    const { machine, close } = openMachine(survey, images);
    closeMachine = close;
    return {
      file: survey.file.name,
      host: hostnameOf(features) ?? null,
      kernel: osReleaseOf(features) ?? null,
      cpuid: options.cpuid ?? cpuidOf(features) ?? null,
      command: cmdlineOf(features) ?? null,
      events: survey.attrs.map((attr) => attr.name),
      time: timeOf(survey),
      trace: trace ? traceOf(survey, trace) : null,
      threads: threadsOf(survey, machine),
      binaries: binariesOf(machine),
      notices: noticesOf(survey),
      damage: survey.damage,
    };
  } finally {
    closeMachine();
    data.close();
  }
}

function timeOf({ isTimed, span, originSeconds }: Survey): RecordingInfo["time"] {
  if (!isTimed || span.start === span.end) return null;
  const seconds = (moment: number): string => {
    const digits = new TimeOrigin(originSeconds).absolute(moment).toString().padStart(10, "0");
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
  };
  return { start: seconds(span.start), end: seconds(span.end - 1) };
}

function traceOf({ attrs, queues, isTimed }: Survey, trace: TraceSetup): TraceInfo {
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

function threadsOf({ queues, sideband }: Survey, machine: Machine): RecordingInfo["threads"] {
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
