import { release } from "node:os";
import { ItraceError, systemCodeOf } from "../../base/errors.js";
import type { Instance } from "./instance.js";
import { threadsOf } from "./processes.js";

export interface LiveOptions {
  /** `-t`. The default is function_graph. `function` sees no returns, so it gives no durations. */
  readonly tracer?: "function" | "function_graph";
  /**
   * `-T`: trace only these functions. Each is a name or a glob, and may end in `:mod:MODULE`. Include the `roots` of a
   * view, or their calls are not seen.
   */
  readonly functions?: readonly string[];
  /** `-N`: never trace these. */
  readonly excludedFunctions?: readonly string[];
  /** `-p`: trace these processes with their threads and later children. A command then only sets how long. */
  readonly pids?: readonly number[];
  /** `-a`: trace every task but itrace. */
  readonly allTasks?: boolean;
  /** `-C`: trace only on these CPUs; as in perf, every task there unless `pids` are given. */
  readonly cpus?: readonly number[];
  /** Tracing starts at the command's exec, follows its children, and ends when it exits. */
  readonly command?: readonly string[];
  /** Where the command's standard output goes; a number is a file descriptor. The default is to inherit it. */
  readonly commandOutput?: "inherit" | "ignore" | number;
  /** The ring buffer of each CPU, in KiB. The default is the kernel's. */
  readonly bufferSize?: number;
  /** Where tracefs is mounted, if not in a usual place. */
  readonly tracefs?: string;
  /** Ends the trace as a first SIGINT does. */
  readonly signal?: AbortSignal;
}

const MAX_CPUS = 8192;
/** The kernel reads other text as commands (`f:traceoff`), removals (`!f`) or indexes (`12`). */
const FUNCTION_PATTERN = /^(?![!\d])[^\s:]+$|^(?![!\d])[^\s:]*:mod:[^\s:]+$/;
const EXEC_TRIGGER = "events/sched/sched_process_exec/trigger";

/** An instance starts with the top level's options, and these decide whether its text can be read. */
const PRINT_OPTIONS = {
  "context-info": "1",
  "print-parent": "1",
  "latency-format": "0",
  raw: "0",
  hex: "0",
  bin: "0",
  fields: "0",
};

export function tracesEveryTask({ allTasks, cpus, pids }: LiveOptions): boolean {
  return !pids?.length && Boolean(allTasks || cpus?.length);
}

export function checkOptions(options: LiveOptions): void {
  const { tracer = "function_graph", functions = [], excludedFunctions = [], pids = [], cpus = [] } = options;
  const badPattern = [...functions, ...excludedFunctions].find((pattern) => !FUNCTION_PATTERN.test(pattern));
  const badCpu = cpus.find((cpu) => !Number.isInteger(cpu) || cpu < 0 || cpu >= MAX_CPUS);
  const badPid = pids.find((pid) => threadsOf(pid).length === 0);
  if (!["function", "function_graph"].includes(tracer)) throw usage("the tracer must be function or function_graph");
  if (badPattern !== undefined) throw usage(`${JSON.stringify(badPattern)} is not a function's name or a glob`);
  if (badCpu !== undefined) throw usage(`there is no CPU ${badCpu}`);
  if (badPid !== undefined) throw usage(`there is no process ${badPid}`);
  if (options.allTasks && pids.length > 0) throw usage("-a and -p contradict each other");
  if (!options.command?.length && pids.length === 0 && !tracesEveryTask(options)) {
    throw usage("nothing to trace: give a command, -p PID, -a or -C CPUS");
  }
}

/** Sets up everything but the start. The tracer comes last: without its filters it would slow the whole machine. */
export function configure(instance: Instance, options: LiveOptions, commandPid: number | undefined): void {
  const { tracer = "function_graph" } = options;
  instance.set("tracing_on", "0");
  requireTracer(instance, tracer);
  for (const pattern of options.functions ?? []) addFunction(instance, "set_ftrace_filter", pattern);
  for (const pattern of options.excludedFunctions ?? []) addFunction(instance, "set_ftrace_notrace", pattern);
  if (options.cpus?.length) selectCpus(instance, options.cpus);
  if (options.bufferSize !== undefined) instance.set("buffer_size_kb", String(options.bufferSize));
  selectTasks(instance, options, commandPid);
  for (const [name, value] of Object.entries(PRINT_OPTIONS)) {
    if (instance.has(`options/${name}`)) instance.set(`options/${name}`, value);
  }
  instance.set("current_tracer", tracer);
  if (tracer === "function_graph") instance.showGraphColumns();
}

/** Starts now, or has the kernel start at the command's exec. */
export function start(instance: Instance, commandPid: number | undefined): void {
  // Until Linux 5.17, an instance's trigger switched the top level on instead.
  const triggersStayInside = Number.parseInt(release(), 10) >= 6;
  if (commandPid !== undefined && triggersStayInside && instance.has(EXEC_TRIGGER)) {
    instance.add(EXEC_TRIGGER, `traceon:1 if common_pid == ${commandPid}`);
  } else {
    instance.set("tracing_on", "1");
  }
}

function requireTracer(instance: Instance, tracer: string): void {
  const available = instance.read("available_tracers").split(" ");
  if (available.includes(tracer)) return;
  const advice = available.includes("function")
    ? "use a newer one (6.12 has it), use -t function, or save the text of function_graph and read it with --input"
    : "it needs to be built with CONFIG_FUNCTION_TRACER";
  throw new ItraceError("UNSUPPORTED", `this kernel has no ${tracer} tracer in instances: ${advice}`);
}

function addFunction(instance: Instance, file: string, pattern: string): void {
  try {
    instance.add(file, pattern);
  } catch (error) {
    if (systemCodeOf(error) !== "EINVAL") throw error;
    const advice = "it may be inlined or renamed; see available_filter_functions in tracefs";
    throw usage(`no traceable kernel function matches ${JSON.stringify(pattern)}: ${advice}`);
  }
}

function selectCpus(instance: Instance, cpus: readonly number[]): void {
  const possible = BigInt(`0x0${instance.read("tracing_cpumask").replaceAll(",", "")}`);
  const missing = cpus.find((cpu) => ((possible >> BigInt(cpu)) & 1n) === 0n);
  if (missing !== undefined) throw usage(`there is no CPU ${missing}`);
  const mask = cpus.reduce((bits, cpu) => bits | (1n << BigInt(cpu)), 0n);
  instance.set("tracing_cpumask", mask.toString(16).replace(/\B(?=(?:.{8})+$)/g, ","));
}

function selectTasks(instance: Instance, options: LiveOptions, commandPid: number | undefined): void {
  const everyTask = tracesEveryTask(options);
  instance.set("options/function-fork", everyTask ? "0" : "1");
  if (!everyTask) {
    const tids = options.pids?.length ? options.pids.flatMap(threadsOf) : [commandPid];
    // An empty list would select every task.
    if (tids.length === 0) throw usage(`there is no process ${options.pids?.join(" or ")}`);
    instance.set("set_ftrace_pid", tids.join(" "));
  } else if (instance.has("set_ftrace_notrace_pid")) {
    // Reading the trace would otherwise feed it without end.
    instance.set("set_ftrace_notrace_pid", threadsOf(process.pid).join(" "));
  }
}

function usage(message: string): ItraceError {
  return new ItraceError("USAGE", message);
}
