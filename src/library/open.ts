import type { Destination } from "../output/destination.js";
import type { DumpOptions } from "./dump.js";
import type { RecordingInfo } from "./info-types.js";
import { surveyInput } from "./input.js";
import type { OpenOptions, RecordingInput } from "./open-options.js";
import { OpenRecording } from "./open-recording.js";
import type { Recording } from "./recording.js";

/** Opens a perf.data or a raw trace, and reads its sideband. */
export async function openRecording(input: RecordingInput, options: OpenOptions = {}): Promise<Recording> {
  const { data, survey, images } = await surveyInput(input, options);
  return new OpenRecording(data, survey, images, options.signal);
}

/** Writes the packets of a recording's trace as `perf script -D` prints them. */
export async function dumpPackets(
  input: RecordingInput,
  destination: Destination,
  options: DumpOptions = {},
): Promise<Pick<Recording, "damage">> {
  return (await import("./dump.js")).dump(input, destination, options);
}

/** Says what a recording holds, and which of its binaries are at hand. It decodes nothing. */
export async function describeRecording(input: RecordingInput, options: OpenOptions = {}): Promise<RecordingInfo> {
  return (await import("./info.js")).describe(input, options);
}
