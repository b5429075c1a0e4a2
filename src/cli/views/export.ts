import { isatty } from "node:tty";
import { Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { exportCalls } from "../../library/views/export.js";
import { EXPORT_FORMATS, type ExportFormat, exportFormatOf } from "../../views/export/formats.js";
import { WEIGHTS, type Weight } from "../../views/export/stack-weights.js";
import { destinationOf, STDOUT } from "../flags/input.js";
import type { ViewCommand, ViewFlags } from "./view-command.js";

interface ExportFlags extends ViewFlags {
  format?: ExportFormat;
  weight?: Weight;
}

export const exportCommand: ViewCommand<ExportFlags> = {
  name: "export",
  description: "write the calls for Perfetto, a flame graph, pprof or a database",
  examples: `
  itrace export perf.data -o calls.pftrace             a timeline for ui.perfetto.dev
  itrace export --min-duration 10us -o calls.pftrace   the same without the short calls
  itrace export --weight instructions -o flame.svg     a flame graph
  itrace export --format folded                        folded stacks, on standard output
  itrace export --shard 1/4 -o calls-1.parquet         a quarter of the calls, as a table
  itrace export trace.txt -o kernel.pprof              from saved function_graph text`,
  addOwnFlags: (command) =>
    command
      .addOption(new Option("--format <format>", "by default, what the extension of -o says").choices(EXPORT_FORMATS))
      .addOption(new Option("--weight <weight>", "for folded, svg and pprof (default: time)").choices(WEIGHTS)),
  check(flags) {
    const destination = destinationOf(flags);
    const format = exportFormatOf(destination, { format: flags.format, weight: flags.weight });
    if (destination === STDOUT && isatty(STDOUT) && format !== "folded" && format !== "svg") {
      throw new ItraceError("USAGE", `${format} is not text: give a file with -o`);
    }
  },
  write: (input, destination, options, { format, weight }) =>
    exportCalls(input, destination, { ...options, format, weight }),
};
