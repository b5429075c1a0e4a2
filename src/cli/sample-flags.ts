// The flags that say which samples are made and how they are printed. Three commands share them.

import { type Command, Option } from "commander";
import { ItraceError } from "../errors.js";
import { addEventFlags } from "./event-flags.js";
import { SHORTHANDS } from "./sample-options.js";
import { count, names, repeated } from "./values.js";

export function addSampleFlags(command: Command): Command {
  return addEventFlags(command)
    .option("-S, --symbols <list>", "only samples in these functions", names)
    .option("--dsos <list>", "only samples in these binaries", names)
    .option("-c, --comms <list>", "only samples of threads with these names", names)
    .option("-f, --force", "changes nothing: a file is read whoever owns it");
}

/** Returns the options, which mean nothing for a perf.data. */
export function addTextFlags(command: Command): Option[] {
  const options = [
    new Option("-F, --fields <list>", "the fields to print, or +field and -field to change them").argParser(repeated),
    new Option("--json", "print JSON Lines"),
    new Option("--ns", "print times to the nanosecond"),
    new Option("--reltime", "print times since the first line").conflicts("deltatime"),
    new Option("--deltatime", "print times since the previous line"),
    new Option("-G, --hide-call-graph", "print no call chains"),
    new Option("--max-stack <n>", "print at most this many frames of a call chain").argParser(count),
    new Option("--show-mmap-events", "also print what is mapped"),
    new Option("--show-task-events", "also print forks, names and exits"),
    new Option("--show-switch-events", "also print context switches"),
    // As an optional value, the form would swallow a file's name that follows the flag.
    new Option("--insn-trace", "print every instruction, with its bytes"),
    new Option("--insn-trace=raw").hideHelp(),
    new Option("--insn-trace=disasm", "print every instruction, disassembled"),
    new Option("--call-trace", "print calls, indented by their depth"),
    new Option("--call-ret-trace", "print calls and returns, indented by their depth"),
    new Option("--xed", "disassemble instructions instead of printing their bytes"),
  ];
  for (const option of options) command.addOption(option);
  // A shorthand changes the fields at its place among the -F flags.
  for (const { flag, fields } of SHORTHANDS) {
    command.on(`option:${flag}`, () => {
      command.setOptionValue("fields", repeated(fields, command.getOptionValue("fields")));
    });
  }
  return options;
}

/** Makes each of perf's `flags`, such as `-D, --dump-raw-trace`, an error that names it. */
export function refuseFlags(command: Command, flags: readonly string[], advice?: string): void {
  for (const flag of flags) {
    const option = new Option(`${flag} [value]`).hideHelp();
    command.addOption(option).on(`option:${option.name()}`, () => {
      throw new ItraceError("USAGE", `perf's ${option.long} is not supported${advice ? `: ${advice}` : ""}`);
    });
  }
}
