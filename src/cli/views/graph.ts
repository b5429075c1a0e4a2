import { printGraph } from "../../library/views/graph.js";
import { addSingleCallFlags, checkSingleCallFlags, type SingleCallFlags } from "./single-calls.js";
import type { ViewCommand } from "./view-command.js";

interface GraphFlags extends SingleCallFlags {
  ns?: boolean;
}

export const graphCommand: ViewCommand<GraphFlags> = {
  name: "graph",
  description: "print the calls as an indented graph with durations",
  examples: `
  itrace graph perf.data                     every call, indented, with its duration
  itrace graph -G parse --depth 3            parse, and two levels of calls inside it
  itrace graph --thresh 50us --tid 1234      one thread's calls of 50 microseconds or more
  itrace graph -G parse --slowest 1 --lines  its slowest call, with the line of each call inside it`,
  addFlags: (command) => command.option("--ns", "print times to the nanosecond"),
  addOwnFlags: addSingleCallFlags,
  check: checkSingleCallFlags,
  write: (input, destination, options, { ns, call, slowest, lines }) =>
    printGraph(input, destination, { ...options, nanoseconds: ns, call, slowest, lines }),
};
