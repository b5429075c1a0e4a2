import { isatty } from "node:tty";
import { Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { exportCounts } from "../../library/views/counts.js";
import { exportCalls } from "../../library/views/export.js";
import { COUNT_FORMATS, type CountFormat, countFormatOfPath } from "../../views/counts/options.js";
import { EXPORT_FORMATS, type ExportFormat, type ExportSettings, exportFormatOf } from "../../views/export/formats.js";
import { WEIGHTS, type Weight } from "../../views/export/stack-weights.js";
import { destinationOf, STDOUT } from "../flags/input.js";
import { names } from "../flags/values.js";
import { addSingleCallFlags, checkSingleCallFlags, type SingleCallFlags } from "./single-calls.js";
import { refuseScopeFlags, requireRecording, type ViewCommand } from "./view-command.js";

interface ExportFlags extends SingleCallFlags {
  format?: ExportFormat | CountFormat;
  weight?: Weight;
  inline?: boolean;
  dsos?: string[];
}

const FORMATS = [...EXPORT_FORMATS, ...COUNT_FORMATS];

export const exportCommand: ViewCommand<ExportFlags> = {
  name: "export",
  description: "write a timeline, a flame graph, a table, coverage or a profile for PGO",
  examples: `
  itrace export perf.data -o calls.pftrace             a timeline for ui.perfetto.dev
  itrace export --min-duration 10us -o calls.pftrace   the same without the short calls
  itrace export -G parse --slowest 5 -o slow.pftrace   only the five slowest calls of parse
  itrace export --weight instructions -o flame.svg     a flame graph
  itrace export --format folded                        folded stacks, on standard output
  itrace export --shard 1/4 -o calls-1.parquet         a quarter of the calls, as a table
  itrace export trace.txt -o kernel.pprof              from saved function_graph text
  itrace export -o coverage.info                       the lines that ran, for genhtml
  itrace export --format bolt -o app.preagg            exact branch counts, for llvm-bolt -pa`,
  addOwnFlags: (command) =>
    addSingleCallFlags(command)
      .addOption(new Option("--format <format>", "by default, what the extension of -o says").choices(FORMATS))
      .addOption(new Option("--weight <weight>", "for folded, svg and pprof (default: time)").choices(WEIGHTS))
      .option("--inline", "for folded, svg and pprof: show inlined functions; pprof gets lines too")
      .option("--dsos <list>", "for lcov, bolt and llvm-prof: the binaries (default: the program)", names),
  check(flags) {
    checkSingleCallFlags(flags);
    const counted = countFormatOf(flags);
    if (counted) {
      const misplaced = (["weight", "inline", "lines"] as const).find((name) => flags[name]);
      if (misplaced) throw new ItraceError("USAGE", `--${misplaced} is for exports of calls, not for ${counted}`);
      return refuseScopeFlags(flags, counted);
    }
    const destination = destinationOf(flags);
    const format = exportFormatOf(destination, callSettingsOf(flags));
    if (flags.dsos) throw new ItraceError("USAGE", `--dsos is for lcov, bolt and llvm-prof, not for ${format}`);
    if (destination === STDOUT && isatty(STDOUT) && format !== "folded" && format !== "svg") {
      throw new ItraceError("USAGE", `${format} is not text: give a file with -o`);
    }
  },
  write(input, destination, options, flags) {
    const format = countFormatOf(flags);
    const { call, slowest } = flags;
    if (!format) return exportCalls(input, destination, { ...options, ...callSettingsOf(flags), call, slowest });
    return exportCounts(requireRecording(input, format), destination, { ...options, format, dsos: flags.dsos });
  },
};

function countFormatOf({ format, output = "" }: ExportFlags): CountFormat | undefined {
  return format ? COUNT_FORMATS.find((name) => name === format) : countFormatOfPath(output);
}

function callSettingsOf({ format, weight, lines, inline }: ExportFlags): ExportSettings {
  return { format: EXPORT_FORMATS.find((name) => name === format), weight, lines, inline };
}
