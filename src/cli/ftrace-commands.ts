// The flags of `itrace ftrace`.

import { type Command, Option } from "commander";
import { type FtraceFlags, runFtrace } from "./ftrace-run.js";
import { count, numbers, repeated } from "./values.js";
import { addGraphFlags, addLatencyFlags, addProfileFlags, addScopeFlags } from "./view-commands.js";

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
  addGraphFlags(define(ftrace, "trace", "print the calls as an indented graph with durations"));
  addLatencyFlags(define(ftrace, "latency", "show how long the calls of the -T functions take, and the slowest"));
  addProfileFlags(define(ftrace, "profile", "sum the calls of each function"));
}

function define(ftrace: Command, name: keyof typeof EXAMPLES, description: string): Command {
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
  return addScopeFlags(command)
    .addHelpText("after", `\nExamples:${EXAMPLES[name]}`)
    .action((words: string[], flags: FtraceFlags) => runFtrace(name === "trace" ? "graph" : name, words, flags));
}
