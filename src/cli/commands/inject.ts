import { isatty } from "node:tty";
import type { Command } from "commander";
import { ItraceError } from "../../base/errors.js";
import { destinationOf, STDOUT } from "../flags/input.js";
import { addRecordingFlags } from "../flags/recording.js";
import { addSampleFlags, refuseFlags, type SampleFlags, sampleOptionsOf } from "../flags/sample.js";
import { withRecording } from "../run.js";

/** What `perf inject --itrace` synthesizes unless it is told. */
const DEFAULT_LETTERS = "ibxwpIe";

// biome-ignore format: a table
const UNSUPPORTED = [
  "-b, --build-ids", "-s, --sched-stat", "-v, --verbose", "-B, --lazy-build-ids", "--buildid-all", "--guest-data",
  "--guestmount", "--ignore-vmlinux", "--known-build-ids", "--mmap2-buildid-all", "--mmap2-buildids",
  "--vm-time-correlation",
];

const EXAMPLES = `
Examples:
  itrace inject -i perf.data -o calls.data --itrace=cr              calls and returns, for perf report
  itrace inject -i perf.data -o lbr.data --itrace=i100usle --strip  branch stacks, for AutoFDO
  itrace inject --itrace=i100usg < perf.data | perf report -i -`;

export function defineInjectCommand(program: Command): void {
  const command = program
    .command("inject")
    .description("write samples in place of the trace, with the flags and defaults of perf inject");
  addRecordingFlags(command)
    .option("-o, --output <file>", "the perf.data to write (default: a pipe-mode stream on standard output)")
    .option("--itrace [letters]", `what to synthesize, as in perf (default: ${DEFAULT_LETTERS})`)
    .option("--strip", "leave out the recorded samples and context switches")
    .option("--return-event", "make returns samples of the event 'return'", false);
  addSampleFlags(command);
  followPerfInject(command);
  refuseFlags(command, UNSUPPORTED);
  refuseFlags(command, ["-j, --jit"], "itrace reads jitdump files as it decodes");
  command.addHelpText("after", EXAMPLES).action(run);
}

/** Unlike the other commands, perf inject reads standard input by default, and its `-j` is `--jit`. */
function followPerfInject({ options, registeredArguments: [file] }: Command): void {
  file.description = "the recording (default: standard input)";
  for (const option of options.filter(({ short }) => short === "-j")) {
    option.short = undefined;
    option.flags = option.flags.replace("-j, ", "");
  }
}

async function run(file: string | undefined, flags: SampleFlags): Promise<void> {
  const options = { ...sampleOptionsOf(flags, DEFAULT_LETTERS), strip: flags.strip };
  const readsStdin = file === undefined && flags.input === undefined;
  if (readsStdin && isatty(0)) throw new ItraceError("USAGE", "no recording was given: name one with -i");
  if (destinationOf(flags) === STDOUT && isatty(STDOUT)) {
    throw new ItraceError("USAGE", "a perf.data cannot be written to a terminal: name a file with -o");
  }
  await withRecording(readsStdin ? "-" : file, flags, (recording, output, run) =>
    recording.inject(output, { ...run, ...options }),
  );
}
