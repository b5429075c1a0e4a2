import { hostname, release } from "node:os";
import { checkpoint, ownSignal } from "../base/abort.js";
import { ItraceError } from "../base/errors.js";
import { requireFile } from "../base/files/text-file.js";
import { nameTracepoints } from "../ftrace/recorded-events.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import { hostnameOf, osReleaseOf } from "../perf-data/features.js";
import { openPerfData, type PerfData } from "../perf-data/open.js";
import { openRawTrace } from "../raw/open-raw.js";
import { contentsOf } from "../raw/raw-images.js";
import { checkCpuid } from "../scan/cpuid.js";
import { type Scan, scanRecording } from "../scan/scan.js";
import { checkArguments } from "./arguments.js";
import type { OpenOptions, RecordingInput } from "./options.js";
import { OpenRecording, type Recording } from "./recording.js";

/** Opens a perf.data or a raw trace, and reads its sideband. */
export async function openRecording(input: RecordingInput, options: OpenOptions = {}): Promise<Recording> {
  const { data, scan, images } = await scanInput(input, options);
  return new OpenRecording(data, scan, images, options.signal);
}

export interface ScannedInput {
  readonly data: PerfData;
  readonly scan: Scan;
  readonly images: ImageStoreOptions;
}

/** Opens an input and reads its sideband. The caller closes `data`. */
export async function scanInput(input: RecordingInput, options: OpenOptions): Promise<ScannedInput> {
  checkArguments({ options });
  const { symfs, buildIdDir, demangle, kallsyms, vmlinux, cpuid } = options;
  const signal = ownSignal(options.signal);
  checkCpuid(cpuid);
  for (const path of [kallsyms, vmlinux]) if (path !== undefined) requireFile(path);
  const binaries = binariesOf(options);
  const data = await openData(input, { ...options, signal });
  const pause = (): Promise<void> => checkpoint(signal);
  try {
    const { attrs, features, directory } = data;
    nameTracepoints(attrs, features);
    const scan = await scanRecording(data, pause, cpuid);
    const isRunningKernel = osReleaseOf(features) === release() && hostnameOf(features) === hostname();
    const images = {
      symfs,
      buildIdDir,
      binaries,
      demangle,
      kallsyms,
      vmlinux,
      directory,
      isRunningKernel,
      openedAt: Date.now(),
    };
    return { data, scan, images };
  } catch (error) {
    data.close();
    throw error;
  }
}

function binariesOf({ binaries = {}, raw }: OpenOptions): Map<string, Uint8Array> {
  const all = new Map([...(binaries instanceof Map ? binaries : Object.entries(binaries)), ...contentsOf(raw?.images)]);
  for (const [path, bytes] of all)
    if (!(bytes instanceof Uint8Array))
      throw new ItraceError("USAGE", `bad contents of ${path}: expected a Uint8Array`);
  return all;
}

async function openData(input: RecordingInput, { raw, symfs, signal }: OpenOptions): Promise<PerfData> {
  if (!raw) return openPerfData(input, signal);
  if (typeof input !== "string" && !(input instanceof Uint8Array))
    throw new ItraceError("USAGE", "a raw trace must be a file or a Uint8Array, not a stream");
  if (symfs !== undefined) throw new ItraceError("USAGE", "a raw trace takes its images by their paths, not a symfs");
  return openRawTrace(input, raw, signal);
}
