import { isatty } from "node:tty";
import { ItraceError } from "../errors.js";
import { isTextFile } from "../ftrace/text/text-file.js";
import { type FunctionFilters, openKernelTrace } from "../library/kernel-trace.js";
import type { RunOptions } from "../library/options.js";
import {
  type CallInput,
  exportCalls,
  printGraph,
  printLatency,
  printProfile,
  type ViewSummary,
} from "../library/views.js";
import { amountOf } from "../views/amounts.js";
import { type ExportFormat, exportFormatOf } from "../views/export.js";
import type { ProfileOrder } from "../views/profile.js";
import type { Weight } from "../views/stack-weights.js";
import { destinationOf, inputAt, STDOUT } from "./input.js";
import { say } from "./messages.js";
import { exitOnSignals, type RecordingFlags, withRecording } from "./recording-run.js";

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
