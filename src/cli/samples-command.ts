import type { Command } from "commander";
import { ItraceError } from "../errors.js";
import { itraceOptionsOf } from "../library/jobs.js";
import { parseFieldChoice } from "../output/text/fields.js";
import { addRecordingFlags, type RecordingFlags, withRecording } from "./recording-flags.js";
import { names, repeated } from "./values.js";

interface SampleFlags extends RecordingFlags {
  itrace?: string | false;
  returnEvent?: boolean;
  symbols?: string[];
  fields?: string[];
  ns?: boolean;
  hideCallGraph?: boolean;
}

const EXAMPLES = `
Examples:
  itrace --itrace=cr perf.data                 calls and returns, as perf script prints them
  itrace --itrace=cr perf.data -o calls.data   the same as a perf.data, as perf inject writes it
  itrace --itrace=i100usg -F comm,ip,sym       a call chain every 100 microseconds`;

/** The command without a name: prints samples, or injects them. */
export function defineSamplesCommand(command: Command): void {
  addRecordingFlags(command)
    .option("-o, --output <file>", "write a perf.data instead of text; - writes a pipe-mode stream")
    .option("--itrace <letters>", "what to synthesize, as in perf (default: cre)")
    .option("--no-itrace", "leave the trace undecoded")
    .option("--return-event", "make returns samples of the event 'return' (the default with r)")
    .option("--no-return-event", "keep returns in the event 'branches', as perf does")
    .option("-F, --fields <list>", "the fields to print, or +field and -field to change the default", repeated)
    .option("--ns", "print times to the nanosecond")
    .option("-G, --hide-call-graph", "print no call chains")
    .option("-S, --symbols <list>", "only samples in these functions", names)
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(file: string | undefined, flags: SampleFlags): Promise<void> {
  const { itrace, returnEvent, symbols, fields, ns: nanoseconds, hideCallGraph: hideCallchains } = flags;
  // Wrong usage is reported before a large file is read.
  itraceOptionsOf(itrace);
  fields?.forEach(parseFieldChoice);
  if (flags.output !== undefined && (fields || hideCallchains)) {
    throw new ItraceError("USAGE", `${fields ? "-F" : "-G"} is for text, but -o writes a perf.data`);
  }
  await withRecording(file, flags, (recording, destination, run) => {
    const options = { ...run, itrace, returnEvent, symbols };
    if (flags.output !== undefined) return recording.inject(destination, options);
    return recording.print(destination, { ...options, fields, nanoseconds, hideCallchains });
  });
}
