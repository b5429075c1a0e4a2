// The flags of the views.

import { type Command, Option } from "commander";
import { EXPORT_FORMATS } from "../views/export.js";
import { PROFILE_ORDERS } from "../views/profile.js";
import { WEIGHTS } from "../views/stack-weights.js";
import { addRecordingFlags } from "./recording-flags.js";
import { count, repeated } from "./values.js";
import { runView, type ViewFlags, type ViewName } from "./view-run.js";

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
