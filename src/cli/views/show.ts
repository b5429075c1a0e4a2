// Runs a view on a recording, or on the text of a kernel tracer.

import { ItraceError } from "../../base/errors.js";
import { holdsText } from "../../ftrace/text/text-file.js";
import { type FunctionFilters, type KernelTrace, openKernelTrace } from "../../library/kernel-trace.js";
import type { RunOptions } from "../../library/options.js";
import type { CallInput, ViewSummary } from "../../library/views/open-view.js";
import { amountOf } from "../../views/amounts.js";
import { destinationOf, inputAt } from "../flags/input.js";
import { say } from "../report/messages.js";
import { withRecording } from "../run.js";
import type { ViewCommand, ViewFlags } from "./view-command.js";

// biome-ignore format: a table
const RECORDING_ONLY = [
  ["raw", "--raw"], ["image", "--image"], ["symfs", "--symfs"], ["buildidDir", "--buildid-dir"],
  ["kallsyms", "--kallsyms"], ["vmlinux", "--vmlinux"], ["cpuid", "--cpuid"], ["tscHz", "--tsc-hz"],
  ["mtcPeriod", "--mtc-period"], ["tscCtcRatio", "--tsc-ctc-ratio"], ["nominalRatio", "--nominal-ratio"],
  ["addressFilter", "--address-filter"],
] as const;

export async function runView(view: ViewCommand, file: string | undefined, flags: ViewFlags): Promise<void> {
  amountOf(flags.minDuration ?? 0, "nanoseconds");
  view.check?.(flags);
  const [path, other] = [file, flags.input].filter((given) => given !== undefined);
  if (path !== undefined && other === undefined && (flags.ftrace || (await holdsText(path)))) {
    const misplaced = RECORDING_ONLY.find(([key]) => flags[key] !== undefined);
    if (misplaced)
      throw new ItraceError("USAGE", `${misplaced[1]} is for recordings, not for the text of a kernel tracer`);
    return showSavedText(view, path, flags, {});
  }
  if (flags.ftrace) throw new ItraceError("USAGE", "--ftrace needs one file of text, or - for standard input");
  await withRecording(file, flags, (recording, _, run) => show(view, recording, flags, run));
}

export async function showSavedText(
  view: ViewCommand,
  path: string,
  flags: ViewFlags,
  filters: FunctionFilters,
): Promise<void> {
  const trace = openKernelTrace(inputAt(path, flags), filters);
  const { time, cpu: cpus, pid: pids, tid: tids, shard } = flags;
  await showKernelTrace(view, trace, flags, { time, cpus, pids, tids, shard }).finally(trace.close);
}

export async function showKernelTrace(
  view: ViewCommand,
  trace: KernelTrace,
  flags: ViewFlags,
  run: RunOptions,
): Promise<void> {
  const { notices } = await show(view, trace, flags, run);
  if (!flags.quiet) for (const notice of notices) say(notice);
}

function show(view: ViewCommand, input: CallInput, flags: ViewFlags, run: RunOptions): Promise<ViewSummary> {
  const { graphFuncs: roots, depth, minDuration } = flags;
  return view.write(input, destinationOf(flags), { ...run, roots, depth, minDuration }, flags);
}
