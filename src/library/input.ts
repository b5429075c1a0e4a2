import { hostname, release } from "node:os";
import { checkpoint } from "../abort.js";
import { ItraceError } from "../errors.js";
import { nameTracepoints } from "../ftrace/recorded-events.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import { requireFile } from "../machine/images/text-file.js";
import { hostnameOf, osReleaseOf } from "../perf-data/features.js";
import { openPerfData, type PerfData } from "../perf-data/open.js";
import { openRawTrace } from "../raw/open-raw.js";
import { checkCpuid } from "../session/cpuid.js";
import { type Survey, surveyRecording } from "../session/survey.js";
import type { OpenOptions, RecordingInput } from "./open-options.js";

export interface SurveyedInput {
  readonly data: PerfData;
  readonly survey: Survey;
  readonly images: ImageStoreOptions;
}

/** Opens an input and reads its sideband. The caller closes `data`. */
export async function surveyInput(input: RecordingInput, options: OpenOptions): Promise<SurveyedInput> {
  const { symfs, buildIdDir, demangle, kallsyms, vmlinux, cpuid, signal } = options;
  checkCpuid(cpuid);
  for (const path of [kallsyms, vmlinux]) if (path !== undefined) requireFile(path);
  const data = await openData(input, options);
  const pause = (): Promise<void> => checkpoint(signal);
  try {
    const { attrs, features, directory } = data;
    nameTracepoints(attrs, features);
    const survey = await surveyRecording(data, pause, cpuid);
    const isRunningKernel = osReleaseOf(features) === release() && hostnameOf(features) === hostname();
    const images = { symfs, buildIdDir, demangle, kallsyms, vmlinux, directory, isRunningKernel, openedAt: Date.now() };
    return { data, survey, images };
  } catch (error) {
    data.close();
    throw error;
  }
}

async function openData(input: RecordingInput, { raw, symfs, signal }: OpenOptions): Promise<PerfData> {
  if (!raw) return openPerfData(input, signal);
  if (typeof input !== "string") throw new ItraceError("USAGE", "a raw trace must be a file, not a stream");
  if (symfs !== undefined) throw new ItraceError("USAGE", "a raw trace takes its images by their paths, not a symfs");
  return openRawTrace(input, raw, signal);
}
