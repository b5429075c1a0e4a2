import { fstatSync } from "node:fs";
import { type Command, Option } from "commander";
import { addRecordingFlags } from "../flags/recording.js";
import { addSampleFlags, addTextFlags, printOptionsOf, refuseFlags, type TextFlags } from "../flags/sample.js";
import { withRecording } from "../run.js";

/** What `perf script` synthesizes unless it is told. */
const DEFAULT_LETTERS = "cxwpIe";

// biome-ignore format: a table
const UNSUPPORTED = [
  "-a, --all-cpus", "-d, --debug-mode", "-g, --gen-script", "-I, --show-info", "-L, --Latency", "-l, --list",
  "-s, --script", "-v, --verbose", "--addr-range", "--addr2line", "--demangle-kernel", "--dlarg", "--dlfilter",
  "--graph-function", "--guest-code", "--guestkallsyms", "--guestmodules", "--guestmount",
  "--guestvmlinux", "--list-dlfilters", "--max-blocks", "--per-event-dump", "--show-bpf-events",
  "--show-cgroup-events", "--show-kernel-path", "--show-lost-events", "--show-namespace-events", "--show-on-off-events",
  "--show-round-events", "--show-text-poke-events", "--stitch-lbr", "--stop-bt", "--switch-off", "--switch-on",
];

const EXAMPLES = `
Examples:
  itrace script --itrace=be --ns -F +flags              every branch, and the trace's errors
  itrace script --call-ret-trace                        calls and returns, indented
  itrace script --insn-trace=disasm -S main             the instructions that main ran
  itrace script --itrace=i100usg | stackcollapse-perf.pl
  itrace script --itrace=i10usg -F +srcline --inline    call chains with lines and inlined functions
  itrace script --itrace=w --json                       ptwrite payloads as JSON Lines`;

export function defineScriptCommand(program: Command): void {
  const command = program.command("script").description("print samples, with the flags and defaults of perf script");
  addRecordingFlags(command)
    .option("--itrace [letters]", `what to synthesize, as in perf (default: ${DEFAULT_LETTERS})`)
    .option("--no-itrace", "leave the trace undecoded")
    .option("--return-event", "make returns samples of the event 'return'", false)
    .addOption(new Option("--demangle").hideHelp());
  addTextFlags(addSampleFlags(command));
  command.addOption(new Option("--no-inline").hideHelp());
  refuseFlags(command, UNSUPPORTED);
  refuseFlags(command, ["-D, --dump-raw-trace", "--dump-unsorted-raw-trace"], "itrace dump prints the packets");
  refuseFlags(command, ["--header", "--header-only"], "itrace info says what a recording holds");
  command.addHelpText("after", EXAMPLES).action(run);
}

async function run(file: string | undefined, flags: TextFlags): Promise<void> {
  const options = printOptionsOf(flags, DEFAULT_LETTERS);
  const readsPipe = file === undefined && flags.input === undefined && fstatSync(0).isFIFO();
  await withRecording(readsPipe ? "-" : file, flags, (recording, output, run) =>
    recording.print(output, { ...run, ...options }),
  );
}
