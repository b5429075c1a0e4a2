import { printGraph } from "../../library/views/graph.js";
import type { ViewCommand, ViewFlags } from "./view-command.js";

interface GraphFlags extends ViewFlags {
  ns?: boolean;
}

export const graphCommand: ViewCommand<GraphFlags> = {
  name: "graph",
  description: "print the calls as an indented graph with durations",
  examples: `
  itrace graph perf.data                     every call, indented, with its duration
  itrace graph -G parse --depth 3            parse, and two levels of calls inside it
  itrace graph --thresh 50us --tid 1234      one thread's calls of 50 microseconds or more`,
  addFlags: (command) => command.option("--ns", "print times to the nanosecond"),
  write: (input, destination, options, { ns }) => printGraph(input, destination, { ...options, nanoseconds: ns }),
};
