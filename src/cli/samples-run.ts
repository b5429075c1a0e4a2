import { ItraceError } from "../errors.js";
import { withRecording } from "./recording-run.js";
import { printOptionsOf, sampleOptionsOf, type TextFlags } from "./sample-options.js";

/** Runs the command without a name. */
export function runSamples(file: string | undefined, flags: TextFlags): Promise<void> {
  return flags.output === undefined ? print(file, flags) : inject(file, flags);
}

async function print(file: string | undefined, flags: TextFlags): Promise<void> {
  if (flags.strip) throw new ItraceError("USAGE", "--strip is for a perf.data, and needs -o");
  const options = printOptionsOf(flags);
  await withRecording(file, flags, (recording, output, run) => recording.print(output, { ...run, ...options }));
}

async function inject(file: string | undefined, flags: TextFlags): Promise<void> {
  const options = { ...sampleOptionsOf(flags), strip: flags.strip };
  await withRecording(file, flags, (recording, output, run) => recording.inject(output, { ...run, ...options }));
}
