import { Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { isPagePath, printExplanation } from "../../library/views/explain.js";
import { printLatency } from "../../library/views/latency.js";
import { isRecording } from "../../library/views/open-view.js";
import { LATENCY_MEASURES, type LatencyMeasure } from "../../views/latency/latencies.js";
import { count, repeated } from "../flags/values.js";
import type { ViewCommand, ViewFlags } from "./view-command.js";

interface LatencyFlags extends ViewFlags {
  slowest?: number;
  by?: LatencyMeasure;
  json?: boolean;
  explain?: boolean;
}

// biome-ignore format: a table
const NOT_EXPLAINED = [["slowest", "--slowest"], ["by", "--by"], ["depth", "--depth"], ["minDuration", "--thresh"]] as const;

export const latencyCommand: ViewCommand<LatencyFlags> = {
  name: "latency",
  description: "show how long a function's calls take, and why some are slow",
  examples: `
  itrace latency -T malloc perf.data         how long malloc takes, and its five slowest calls
  itrace latency -T 'sqlite3*' --slowest 20  the same for several functions together
  itrace latency -T handle --explain         what its slow calls did that the others did not
  itrace latency -T handle -o report.html    the same as a page, with charts of the calls`,
  addFlags: (command) =>
    command
      .option("--slowest <n>", "how many of the slowest calls to show (default: 5)", count)
      .addOption(new Option("--by <measure>", "what to measure the calls by (default: wall)").choices(LATENCY_MEASURES))
      .option("--json", "print JSON, with times in nanoseconds"),
  addOwnFlags: (command) =>
    command
      .requiredOption(
        "-T, --trace-funcs <function>",
        "the function to measure: a name or a glob; may be repeated",
        repeated,
      )
      .option("--explain", "group the slow calls by cause; with -o FILE.html, as a page"),
  check(flags) {
    const misplaced = explains(flags) && NOT_EXPLAINED.find(([key]) => flags[key] !== undefined);
    if (misplaced)
      throw new ItraceError("USAGE", `${misplaced[1]} cannot be used with --explain, which compares all calls`);
  },
  async write(input, destination, options, flags) {
    const { traceFuncs: functions = [], slowest, by, json } = flags;
    if (!explains(flags)) return printLatency(input, destination, { ...options, functions, slowest, by, json });
    if (isRecording(input))
      return printExplanation(input, destination, { ...options, functions, format: json ? "json" : undefined });
    throw new ItraceError("USAGE", "--explain is for recordings, not for the text of a kernel tracer");
  },
};

function explains({ explain, json, output }: LatencyFlags): boolean {
  return explain === true || (!json && isPagePath(output));
}
