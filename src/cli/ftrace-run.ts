import { constants } from "node:os";
import { ItraceError } from "../errors.js";
import { type LiveKernelTrace, traceKernel, withoutModule } from "../library/kernel-trace.js";
import { show, showSavedText, type ViewFlags, type ViewName } from "./view-run.js";

export interface FtraceFlags extends ViewFlags {
  tracer?: "function" | "function_graph";
  notraceFuncs?: string[];
  allCpus?: boolean;
  bufferSize?: number;
  tracefs?: string;
  graphOpts?: string[];
}

export async function runFtrace(name: ViewName, command: string[], given: FtraceFlags): Promise<void> {
  const flags = { ...given, ...graphOptionsOf(given), traceFuncs: given.traceFuncs?.map(withoutModule) };
  const { input, tracer, graphFuncs = [], notraceFuncs: excludedFunctions } = flags;
  if (name === "latency" && !flags.traceFuncs) throw usage("latency needs a function to measure: give -T FUNCTION");
  if (tracer === "function" && (name === "latency" || graphFuncs.length > 0 || flags.minDuration !== undefined)) {
    throw usage("the function tracer sees no returns, so it cannot time calls or follow -G: leave out -t");
  }
  // -G needs to see the calls of its own functions.
  const functions = given.traceFuncs && [...given.traceFuncs, ...graphFuncs];
  if (input !== undefined) {
    if (command.length > 0) throw usage("--input reads saved text, so there is no command to run");
    // The callers of a slow call are in the text already, and are worth showing.
    return showSavedText(name, input, flags, { functions: name === "latency" ? [] : functions, excludedFunctions });
  }
  const { pid: pids, allCpus: allTasks, cpu: cpus, bufferSize, tracefs, time, tid: tids } = flags;
  const trace = traceKernel({
    tracer,
    functions,
    excludedFunctions,
    pids,
    allTasks,
    cpus,
    command,
    bufferSize,
    tracefs,
  });
  await show(name, trace, flags, { time, tids });
  process.exitCode = statusOf(trace);
}

function graphOptionsOf({ graphOpts = [] }: FtraceFlags): Pick<ViewFlags, "depth" | "minDuration"> {
  const options: Pick<ViewFlags, "depth" | "minDuration"> = {};
  for (const option of graphOpts.flatMap((list) => list.split(","))) {
    const [, depth, thresh] = /^(?:depth=(\d+)|thresh=(.+))$/.exec(option) ?? [];
    if (depth !== undefined) options.depth = Number(depth) || undefined;
    else if (thresh !== undefined) options.minDuration = thresh;
    else throw usage(`bad --graph-opts '${option}': expected depth=N or thresh=MICROSECONDS`);
  }
  return options;
}

/** As a shell would give it. */
function statusOf({ interruptedBy, commandExit }: LiveKernelTrace): number {
  const signal = interruptedBy ?? commandExit?.signal;
  return signal ? 128 + constants.signals[signal] : (commandExit?.code ?? 0);
}

function usage(message: string): ItraceError {
  return new ItraceError("USAGE", message);
}
