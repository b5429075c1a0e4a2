import { hostname, release } from "node:os";
import { setImmediate } from "node:timers/promises";
import { requireFile } from "../machine/images/text-file.js";
import { hostnameOf, osReleaseOf } from "../perf-data/features.js";
import { openPerfData } from "../perf-data/open.js";
import { checkCpuid } from "../session/cpuid.js";
import { throwIfAborted } from "../session/execution.js";
import { surveyRecording } from "../session/survey.js";
import { OpenRecording } from "./open-recording.js";
import type { Recording } from "./recording.js";

/** Where a recording's binaries are. */
export interface OpenOptions {
  /** A folder that stands for the root of the recorded machine. */
  readonly symfs?: string;
  /** A build-id cache to search before `SYMFS/.debug` and `~/.debug`. */
  readonly buildIdDir?: string;
  /** Whether C++ and Rust names are demangled. True by default. */
  readonly demangle?: boolean;
  /** A copy of the recorded machine's `/proc/kallsyms`. A `kcore` beside it supplies the kernel's code. */
  readonly kallsyms?: string;
  /** The recorded kernel as an ELF file. */
  readonly vmlinux?: string;
  /** The processor whose errata apply, in place of the recorded one: `"GenuineIntel,6,94,3"`, or `"none"`. */
  readonly cpuid?: string;
  readonly signal?: AbortSignal;
}

/** Opens a perf.data, given as a path or as a stream of bytes, and reads its sideband. */
export async function openRecording(
  input: string | AsyncIterable<Uint8Array>,
  options: OpenOptions = {},
): Promise<Recording> {
  const { symfs, buildIdDir, demangle, kallsyms, vmlinux, cpuid, signal } = options;
  checkCpuid(cpuid);
  for (const path of [kallsyms, vmlinux]) if (path !== undefined) requireFile(path);
  const data = await openPerfData(input, signal);
  try {
    const survey = await surveyRecording(
      data,
      async () => {
        await setImmediate();
        throwIfAborted(signal);
      },
      cpuid,
    );
    const isRunningKernel = osReleaseOf(data.features) === release() && hostnameOf(data.features) === hostname();
    return new OpenRecording(
      data,
      survey,
      { symfs, buildIdDir, demangle, kallsyms, vmlinux, directory: data.directory, isRunningKernel },
      signal,
    );
  } catch (error) {
    data.close();
    throw error;
  }
}
