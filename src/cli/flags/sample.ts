// The flags that say which samples are made and how they are printed. Three commands share them.

import { type Command, Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { itraceOptionsOf } from "../../library/jobs.js";
import type { PrintOptions, SampleOptions } from "../../library/options.js";
import { parseFieldChoice } from "../../output/text/fields.js";
import type { EventRequest } from "../../session/call-tracepoints/requests.js";
import type { RecordingFlags } from "../run.js";
import { addEventFlags } from "./event.js";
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
    new Option("--inline", "show inlined functions in call chains and in JSON"),
    new Option("--full-source-path", "print the whole path of a source file"),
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

export interface SampleFlags extends RecordingFlags {
  /** True if the flag has no value. */
  itrace?: string | boolean;
  returnEvent?: boolean;
  symbols?: string[];
  dsos?: string[];
  comms?: string[];
  strip?: boolean;
  event?: EventRequest[];
}

export interface TextFlags extends SampleFlags {
  fields?: string[];
  ns?: boolean;
  hideCallGraph?: boolean;
  maxStack?: number;
  inline?: boolean;
  fullSourcePath?: boolean;
  reltime?: boolean;
  deltatime?: boolean;
  showMmapEvents?: boolean;
  showTaskEvents?: boolean;
  showSwitchEvents?: boolean;
  insnTrace?: boolean;
  "insnTrace=raw"?: boolean;
  "insnTrace=disasm"?: boolean;
  callTrace?: boolean;
  callRetTrace?: boolean;
  xed?: boolean;
  json?: boolean;
}

const CALL_FIELDS = "-ip,-addr,-event,-period,+callindent";

/** Flags that stand for some letters, some fields, and `--ns`. */
export const SHORTHANDS = [
  { flag: "insn-trace", key: "insnTrace", letters: "i0nse", fields: "+insn,-event,-period" },
  { flag: "insn-trace=raw", key: "insnTrace=raw", letters: "i0nse", fields: "+insn,-event,-period" },
  { flag: "insn-trace=disasm", key: "insnTrace=disasm", letters: "i0nse", fields: "+disasm,-event,-period" },
  { flag: "call-trace", key: "callTrace", letters: "cewp", fields: CALL_FIELDS },
  { flag: "call-ret-trace", key: "callRetTrace", letters: "crewp", fields: `${CALL_FIELDS},+flags` },
] as const;

/** It checks the letters, so that wrong usage is reported before a large file is read. */
export function sampleOptionsOf(flags: SampleFlags, defaultLetters?: string): SampleOptions {
  const { returnEvent, symbols, dsos, comms, event: events } = flags;
  const letters = flags.itrace ?? (events ? "" : true);
  const itrace = letters === true ? defaultLetters : letters;
  itraceOptionsOf(itrace);
  return { itrace, events, returnEvent, symbols, dsos, comms };
}

export function printOptionsOf(flags: TextFlags, defaultLetters?: string): PrintOptions {
  const shorthands = SHORTHANDS.filter(({ key }) => flags[key]);
  const shown = { mmap: flags.showMmapEvents, task: flags.showTaskEvents, switch: flags.showSwitchEvents };
  const letters = [...shorthands.map((shorthand) => shorthand.letters), flags.itrace].filter(
    (part) => typeof part === "string",
  );
  const itrace = flags.itrace === false || letters.length === 0 ? flags.itrace : letters.join("");
  return {
    ...sampleOptionsOf({ ...flags, itrace }, defaultLetters),
    fields: fieldsOf(flags),
    nanoseconds: flags.ns || shorthands.length > 0,
    hideCallchains: flags.hideCallGraph,
    maxStack: flags.maxStack,
    inline: flags.inline,
    fullSourcePath: flags.fullSourcePath,
    timeSince: flags.reltime ? "first" : flags.deltatime ? "previous" : undefined,
    show: (["mmap", "task", "switch"] as const).filter((name) => shown[name]),
    alignFiles: flags.callTrace,
    json: flags.json,
  };
}

function fieldsOf({ fields = [], xed }: TextFlags): string[] {
  const chosen = xed ? fields.map((list) => list.replace(/\binsn\b/g, "disasm")) : fields;
  const showsCode = chosen.map(parseFieldChoice).some((choice) => choice.added.includes("disasm"));
  if (xed && !showsCode) throw new ItraceError("USAGE", "--xed needs --insn-trace, or the field insn");
  return chosen;
}
