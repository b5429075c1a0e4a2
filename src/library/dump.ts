import { ownSignal, throwIfAborted } from "../base/abort.js";
import { ItraceError } from "../base/errors.js";
import { type Destination, withSink } from "../base/files/destination.js";
import { dumpText } from "../output/dump/dump-text.js";
import { checkArguments } from "./arguments.js";
import { whyNoTrace } from "./notices.js";
import { scanInput } from "./open.js";
import type { OpenOptions, RecordingInput } from "./options.js";
import type { Recording } from "./recording.js";

export interface DumpOptions extends Pick<OpenOptions, "raw" | "signal"> {
  /** Only the trace of these processors. */
  readonly cpus?: readonly number[];
  /** Only the AUX buffers that the recording files under these threads. */
  readonly tids?: readonly number[];
}

/** Writes the packets of a recording's trace as `perf script -D` prints them. */
export async function dumpPackets(
  input: RecordingInput,
  destination: Destination,
  options: DumpOptions = {},
): Promise<Pick<Recording, "damage">> {
  checkArguments({ destination, options });
  const { cpus, tids } = options;
  const signal = ownSignal(options.signal);
  const { data, scan } = await scanInput(input, options);
  const selects = (cpu: number, tid: number): boolean => (cpus?.includes(cpu) ?? true) && (tids?.includes(tid) ?? true);
  try {
    if (!scan.trace) throw new ItraceError("UNSUPPORTED", whyNoTrace(scan));
    await withSink(destination, { inputs: [data.inputFd], signal }, async (sink) => {
      for (const text of dumpText(data, selects)) {
        throwIfAborted(signal);
        await sink.write(Buffer.from(text, "latin1"));
      }
    });
    return { damage: scan.damage };
  } finally {
    data.close();
  }
}
