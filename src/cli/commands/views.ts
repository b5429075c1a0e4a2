// The flags of the views.

import { isatty } from "node:tty";
import { type Command, Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { isTextFile } from "../../ftrace/text/text-file.js";
import { type FunctionFilters, openKernelTrace } from "../../library/kernel-trace.js";
import type { RunOptions } from "../../library/options.js";
import {
  type CallInput,
  exportCalls,
  printGraph,
  printLatency,
  printProfile,
  type ViewSummary,
} from "../../library/views.js";
import { amountOf } from "../../views/amounts.js";
import { EXPORT_FORMATS, type ExportFormat, exportFormatOf } from "../../views/export/formats.js";
import { WEIGHTS, type Weight } from "../../views/export/stack-weights.js";
import { PROFILE_ORDERS, type ProfileOrder } from "../../views/profile.js";
import { destinationOf, inputAt, STDOUT } from "../flags/input.js";
import { addRecordingFlags } from "../flags/recording.js";
import { count, repeated } from "../flags/values.js";
import { say } from "../report/messages.js";
import { exitOnSignals, type RecordingFlags, withRecording } from "../run.js";

const EXAMPLES: Readonly<Record<ViewName, string>> = {
  graph: `
  itrace graph perf.data                     every call, indented, with its duration
  itrace graph -G parse --depth 3            parse, and two levels of calls inside it
  itrace graph --thresh 50us --tid 1234      one thread's calls of 50 microseconds or more`,
  profile: `
  itrace profile perf.data                   the functions by their total time
  itrace profile --sort self | head          where the time itself goes
  itrace profile -G handle_request --json    only inside handle_request, for a program to read`,
  latency: `
  itrace latency -T malloc perf.data         how long malloc takes, and its five slowest calls
  itrace latency -T 'sqlite3*' --slowest 20  the same for several functions together`,
  export: `
  itrace export perf.data -o calls.pftrace             a timeline for ui.perfetto.dev
  itrace export --min-duration 10us -o calls.pftrace   the same without the short calls
  itrace export --weight instructions -o flame.svg     a flame graph
  itrace export --format folded                        folded stacks, on standard output
  itrace export --shard 1/4 -o calls-1.parquet         a quarter of the calls, as a table
  itrace export trace.txt -o kernel.pprof              from saved function_graph text`,
};

export function defineViewCommands(program: Command): void {
  const graph = defineView(program, "graph", "print the calls as an indented graph with durations");
  addGraphFlags(graph);
  addProfileFlags(defineView(program, "profile", "sum the calls of each function"));
  addLatencyFlags(
    defineView(program, "latency", "show how long a function's calls take, and the slowest"),
  ).requiredOption(
    "-T, --trace-funcs <function>",
    "the function to measure: a name or a glob; may be repeated",
    repeated,
  );
  defineView(program, "export", "write the calls for Perfetto, a flame graph, pprof or a database")
    .addOption(new Option("--format <format>", "by default, what the extension of -o says").choices(EXPORT_FORMATS))
    .addOption(new Option("--weight <weight>", "for folded, svg and pprof (default: time)").choices(WEIGHTS));
}

export function addScopeFlags(command: Command): Command {
  return command
    .option("-o, --output <file>", "write to this file instead of standard output")
    .option(
      "-G, --graph-funcs <function>",
      "only this function and its callees: a name or a glob; may be repeated",
      repeated,
    )
    .option("--depth <n>", "only this many levels of calls", count)
    .option(
      "--thresh, --min-duration <time>",
      "only calls this long or longer, such as 500ns or 2ms; the unit is us if left out",
    );
}

export function addGraphFlags(command: Command): Command {
  return command.option("--ns", "print times to the nanosecond");
}

export function addProfileFlags(command: Command): Command {
  return command
    .addOption(new Option("-s, --sort <column>", "the order of the functions (default: total)").choices(PROFILE_ORDERS))
    .option("--json", "print JSON, with times in nanoseconds");
}

export function addLatencyFlags(command: Command): Command {
  return command.option("--slowest <n>", "how many of the slowest calls to show (default: 5)", count);
}

function defineView(program: Command, name: ViewName, description: string): Command {
  return addScopeFlags(addRecordingFlags(program.command(name).description(description)))
    .option("--ftrace", "the input is function_graph text; needed only for a pipe")
    .addHelpText("after", `\nExamples:${EXAMPLES[name]}`)
    .action((file: string | undefined, flags: ViewFlags) => runView(name, file, flags));
}

export type ViewName = "graph" | "profile" | "latency" | "export";

export interface ViewFlags extends RecordingFlags {
  ftrace?: boolean;
  graphFuncs?: string[];
  traceFuncs?: string[];
  depth?: number;
  minDuration?: string;
  ns?: boolean;
  sort?: ProfileOrder;
  json?: boolean;
  slowest?: number;
  format?: ExportFormat;
  weight?: Weight;
}

const VIEWS = { graph: printGraph, profile: printProfile, latency: printLatency, export: exportCalls };

// biome-ignore format: a table
const RECORDING_ONLY = [
  ["raw", "--raw"], ["image", "--image"], ["symfs", "--symfs"], ["buildidDir", "--buildid-dir"],
  ["kallsyms", "--kallsyms"], ["vmlinux", "--vmlinux"], ["cpuid", "--cpuid"], ["tscHz", "--tsc-hz"],
  ["mtcPeriod", "--mtc-period"], ["tscCtcRatio", "--tsc-ctc-ratio"], ["nominalRatio", "--nominal-ratio"],
] as const;

export async function runView(name: ViewName, file: string | undefined, flags: ViewFlags): Promise<void> {
  checkUsage(name, flags);
  const [path, other] = [file, flags.input].filter((given) => given !== undefined);
  if (path !== undefined && other === undefined && (flags.ftrace || isTextFile(path))) {
    const misplaced = RECORDING_ONLY.find(([key]) => flags[key] !== undefined);
    if (misplaced)
      throw new ItraceError("USAGE", `${misplaced[1]} is for recordings, not for the text of a kernel tracer`);
    return showSavedText(name, path, flags, {});
  }
  if (flags.ftrace) throw new ItraceError("USAGE", "--ftrace needs one file of text, or - for standard input");
  await withRecording(file, flags, (recording, _, run) => show(name, recording, flags, run));
}

export async function showSavedText(
  name: ViewName,
  path: string,
  flags: ViewFlags,
  filters: FunctionFilters,
): Promise<void> {
  const trace = openKernelTrace(inputAt(path, flags), filters);
  if (destinationOf(flags) !== STDOUT) exitOnSignals();
  const { time, cpu: cpus, pid: pids, tid: tids, shard } = flags;
  await show(name, trace, flags, { time, cpus, pids, tids, shard }).finally(trace.close);
}

export async function show(name: ViewName, input: CallInput, flags: ViewFlags, run: RunOptions): Promise<ViewSummary> {
  const {
    graphFuncs: roots,
    traceFuncs: functions = [],
    ns: nanoseconds,
    depth,
    minDuration,
    sort,
    json,
    slowest,
    format,
    weight,
  } = flags;
  const options = { ...run, roots, functions, nanoseconds, depth, minDuration, sort, json, slowest, format, weight };
  const summary = await VIEWS[name](input, destinationOf(flags), options);
  if (!flags.quiet) for (const notice of summary.notices) say(notice);
  return summary;
}

/** Wrong usage is reported before a large file is read. */
function checkUsage(name: ViewName, flags: ViewFlags): void {
  amountOf(flags.minDuration ?? 0, "nanoseconds");
  if (name !== "export") return;
  const destination = destinationOf(flags);
  const format = exportFormatOf(destination, { format: flags.format, weight: flags.weight });
  if (destination === STDOUT && isatty(STDOUT) && format !== "folded" && format !== "svg") {
    throw new ItraceError("USAGE", `${format} is not text: give a file with -o`);
  }
}
