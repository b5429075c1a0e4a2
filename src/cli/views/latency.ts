import { printLatency } from "../../library/views/latency.js";
import { count, repeated } from "../flags/values.js";
import type { ViewCommand, ViewFlags } from "./view-command.js";

interface LatencyFlags extends ViewFlags {
  slowest?: number;
}

export const latencyCommand: ViewCommand<LatencyFlags> = {
  name: "latency",
  description: "show how long a function's calls take, and the slowest",
  examples: `
  itrace latency -T malloc perf.data         how long malloc takes, and its five slowest calls
  itrace latency -T 'sqlite3*' --slowest 20  the same for several functions together`,
  addFlags: (command) => command.option("--slowest <n>", "how many of the slowest calls to show (default: 5)", count),
  addOwnFlags: (command) =>
    command.requiredOption(
      "-T, --trace-funcs <function>",
      "the function to measure: a name or a glob; may be repeated",
      repeated,
    ),
  write: (input, destination, options, { traceFuncs: functions = [], slowest }) =>
    printLatency(input, destination, { ...options, functions, slowest }),
};
