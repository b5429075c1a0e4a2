import type { Command, Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { addRecordingFlags } from "../flags/recording.js";
import { addSampleFlags, addTextFlags, printOptionsOf, sampleOptionsOf, type TextFlags } from "../flags/sample.js";
import { withRecording } from "../run.js";

const EXAMPLES = `
Examples:
  itrace --itrace=cr perf.data                 calls and returns, as perf script prints them
  itrace --itrace=cr perf.data -o calls.data   the same as a perf.data, as perf inject writes it
  itrace --itrace=i100usg -F comm,ip,sym       a call chain every 100 microseconds
  itrace -e ftrace:function --filter 'ip == malloc'
                                               a trace event at each entry to malloc`;

/** The command without a name: prints samples, or injects them. */
export function defineSamplesCommand(command: Command): void {
  addRecordingFlags(command)
    .option("-o, --output <file>", "write a perf.data instead of text; - writes a pipe-mode stream")
    .option("--itrace <letters>", "what to synthesize, as in perf (default: cre)")
    .option("--no-itrace", "leave the trace undecoded")
    .option("--return-event", "make returns samples of the event 'return' (the default with r)")
    .option("--no-return-event", "keep returns in the event 'branches', as perf does")
    .option("--strip", "with -o, leave out the recorded samples and context switches");
  // A perf.data has its times in nanoseconds as it is.
  const forText = addTextFlags(addSampleFlags(command)).filter((option) => option.long !== "--ns");
  command.hook("preSubcommand", refuseEarlyFlags);
  command.addHelpText("after", EXAMPLES).action((file: string | undefined, flags: TextFlags) => {
    const isGiven = (option: Option): boolean => command.getOptionValue(option.attributeName()) !== undefined;
    const misplaced = flags.output !== undefined && forText.findLast(isGiven);
    if (misplaced)
      throw new ItraceError("USAGE", `${misplaced.short ?? misplaced.long} is for text, but -o writes a perf.data`);
    return flags.output === undefined ? print(file, flags) : inject(file, flags);
  });
}

/** Flags before a command's name are parsed as this command's, and the named one would never see them. */
function refuseEarlyFlags(program: Command, named: Command): void {
  const early = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === "cli");
  if (early) throw new ItraceError("USAGE", `flags go after the name of the command: itrace ${named.name()} [flags]`);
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
