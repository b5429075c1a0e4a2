import { surveyInput } from "./input.js";
import type { OpenOptions, RecordingInput } from "./open-options.js";
import { OpenRecording } from "./open-recording.js";
import type { Recording } from "./recording.js";

/** Opens a perf.data or a raw trace, and reads its sideband. */
export async function openRecording(input: RecordingInput, options: OpenOptions = {}): Promise<Recording> {
  const { data, survey, images } = await surveyInput(input, options);
  return new OpenRecording(data, survey, images, options.signal);
}
