import { throwIfAborted } from "../abort.js";
import { ItraceError } from "../errors.js";
import { type Destination, withSink } from "../output/destination.js";
import { dumpText } from "../output/dump/dump-text.js";
import { surveyInput } from "./input.js";
import { whyNoTrace } from "./notices.js";
import type { OpenOptions, RecordingInput } from "./open-options.js";
import type { Recording } from "./recording.js";

export interface DumpOptions extends Pick<OpenOptions, "raw" | "signal"> {
  /** Only the trace of these processors. */
  readonly cpus?: readonly number[];
  /** Only the pieces of trace that the recording files under these threads. */
  readonly tids?: readonly number[];
}

/** Writes the packets of a recording's trace as `perf script -D` prints them. */
export async function dumpPackets(
  input: RecordingInput,
  destination: Destination,
  options: DumpOptions = {},
): Promise<Pick<Recording, "damage">> {
  const { cpus, tids, signal } = options;
  const { data, survey } = await surveyInput(input, options);
  const selects = (cpu: number, tid: number): boolean => (cpus?.includes(cpu) ?? true) && (tids?.includes(tid) ?? true);
  try {
    if (!survey.trace) throw new ItraceError("UNSUPPORTED", whyNoTrace(survey));
    await withSink(destination, { inputs: [data.inputFd], signal }, async (sink) => {
      for (const text of dumpText(data, selects)) {
        throwIfAborted(signal);
        await sink.write(Buffer.from(text, "latin1"));
      }
    });
    return { damage: survey.damage };
  } finally {
    data.close();
  }
}
