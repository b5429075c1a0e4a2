import { hostname, release } from "node:os";
import { setImmediate } from "node:timers/promises";
import { hostnameOf, osReleaseOf } from "../perf-data/features.js";
import { openPerfData } from "../perf-data/open.js";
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
  readonly signal?: AbortSignal;
}

/** Opens a perf.data, given as a path or as a stream of bytes, and reads its sideband. */
export async function openRecording(
  input: string | AsyncIterable<Uint8Array>,
  options: OpenOptions = {},
): Promise<Recording> {
  const { symfs, buildIdDir, demangle, signal } = options;
  const data = await openPerfData(input, signal);
  try {
    const survey = await surveyRecording(data, async () => {
      await setImmediate();
      throwIfAborted(signal);
    });
    const isRunningKernel = osReleaseOf(data.features) === release() && hostnameOf(data.features) === hostname();
    return new OpenRecording(data, survey, { symfs, buildIdDir, demangle, isRunningKernel }, signal);
  } catch (error) {
    data.close();
    throw error;
  }
}
