// The flags of `itrace ftrace`.

import { constants } from "node:os";
import { type Command, Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { type LiveKernelTrace, traceKernel, withoutModule } from "../../library/kernel-trace.js";
import { count, numbers, repeated } from "../flags/values.js";
import { graphCommand } from "../views/graph.js";
import { latencyCommand } from "../views/latency.js";
import { profileCommand } from "../views/profile.js";
import { showKernelTrace, showSavedText } from "../views/show.js";
import { addScopeFlags, type ViewCommand, type ViewFlags } from "../views/view-command.js";

const EXAMPLES = {
  trace: `
  itrace ftrace trace -G do_sys_openat2 --graph-opts depth=4 -- cat /etc/hosts
  itrace ftrace trace -t function -T 'vfs_*' -p 1234
  itrace ftrace trace --input trace.txt --thresh 100us`,
  latency: `
  itrace ftrace latency -T schedule -- sleep 0.1
  itrace ftrace latency -T vfs_read -a -- sleep 10`,
  profile: `
  itrace ftrace profile -T 'vfs_*' -- ls
  itrace ftrace profile --input trace.txt --sort self`,
};

export function defineFtraceCommands(program: Command): void {
  const ftrace = program
    .command("ftrace")
    .description("show the kernel's own calls, traced live or from saved text")
    .addHelpText("after", `\nExamples:${Object.values(EXAMPLES).join("")}`);
  define(ftrace, "trace", graphCommand);
  define(ftrace, "latency", latencyCommand, "show how long the calls of the -T functions take, and the slowest");
  define(ftrace, "profile", profileCommand);
}

function define(ftrace: Command, name: keyof typeof EXAMPLES, view: ViewCommand, description = view.description): void {
  const liveOnly = (flags: string, help: string): Option => new Option(flags, help).conflicts("input");
  const command = ftrace
    .command(name)
    .description(description)
    .argument("[command...]", "trace this command, or for as long as it runs")
    .passThroughOptions()
    .option("-i, --input <file>", "read saved text instead of tracing; - reads standard input")
    .addOption(
      liveOnly("-t, --tracer <tracer>", "the default is function_graph").choices(["function_graph", "function"]),
    )
    .option("-T, --trace-funcs <function>", "trace only this function: a name or a glob; may be repeated", repeated)
    .option("-N, --notrace-funcs <function>", "do not trace this function; may be repeated", repeated)
    .option("-p, --pid <list>", "trace these processes", numbers)
    .addOption(liveOnly("-a, --all-cpus", "trace every task"))
    .option("-C, --cpu <list>", "trace only on these processors, such as 0,2-5", numbers)
    .addOption(liveOnly("-m, --buffer-size <kib>", "the size of each processor's buffer").argParser(count))
    .addOption(liveOnly("--tracefs <dir>", "where tracefs is mounted, if not in a usual place"))
    .option("--tid <list>", "show only these threads", numbers)
    .option("--time <range>", "show only START,END in seconds")
    .option("--graph-opts <list>", "depth=N and thresh=MICROSECONDS, as in perf ftrace", repeated)
    .option("-q, --quiet", "show no notices");
  addScopeFlags(command)
    .addHelpText("after", `\nExamples:${EXAMPLES[name]}`)
    .action((words: string[], flags: FtraceFlags) => runFtrace(view, words, flags));
  view.addFlags?.(command);
}

interface FtraceFlags extends ViewFlags {
  tracer?: "function" | "function_graph";
  notraceFuncs?: string[];
  allCpus?: boolean;
  bufferSize?: number;
  tracefs?: string;
  graphOpts?: string[];
}

async function runFtrace(view: ViewCommand, command: string[], given: FtraceFlags): Promise<void> {
  const flags = { ...given, ...graphOptionsOf(given), traceFuncs: given.traceFuncs?.map(withoutModule) };
  const { input, tracer, graphFuncs = [], notraceFuncs: excludedFunctions } = flags;
  if (view === latencyCommand && !flags.traceFuncs)
    throw usage("latency needs a function to measure: give -T FUNCTION");
  if (tracer === "function" && (view === latencyCommand || graphFuncs.length > 0 || flags.minDuration !== undefined)) {
    throw usage("the function tracer sees no returns, so it cannot time calls or follow -G: leave out -t");
  }
  // -G needs to see the calls of its own functions.
  const functions = given.traceFuncs && [...given.traceFuncs, ...graphFuncs];
  if (input !== undefined) {
    if (command.length > 0) throw usage("--input reads saved text, so there is no command to run");
    // The callers of a slow call are in the text already, and are worth showing.
    return showSavedText(view, input, flags, {
      functions: view === latencyCommand ? [] : functions,
      excludedFunctions,
    });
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
  await showKernelTrace(view, trace, flags, { time, tids });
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
