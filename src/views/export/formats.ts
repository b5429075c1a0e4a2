import { ItraceError } from "../../base/errors.js";
import type { Destination, Sink } from "../../base/files/destination.js";
import type { CallPass } from "../view.js";
import { writeFolded } from "./flame/folded.js";
import { writeFlameGraph } from "./flame/svg.js";
import type { PerfettoContents } from "./perfetto/trace.js";
import { hasWeight, WEIGHTS, type Weight } from "./stack-weights.js";

export const EXPORT_FORMATS = ["perfetto", "folded", "svg", "pprof", "parquet"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

export interface ExportSettings {
  /** By default, what the extension of the destination's path says. */
  readonly format?: ExportFormat;
  /** What the width of a frame stands for in `folded`, `svg` and `pprof`. By default time, if there is any. */
  readonly weight?: Weight;
  /** Makes inlined functions frames in those three formats, and gives `pprof` source lines. */
  readonly inline?: boolean;
  /** In `perfetto`, gives each slice the source line from which its call was made. */
  readonly lines?: boolean;
}

const EXTENSIONS: Readonly<Record<ExportFormat, readonly string[]>> = {
  perfetto: [".pftrace", ".perfetto-trace", ".perfetto"],
  folded: [".folded", ".collapsed"],
  svg: [".svg"],
  pprof: [".pprof", ".pb.gz", ".pprof.gz"],
  parquet: [".parquet"],
};

type Writer = (sink: Sink) => Promise<void>;

/** Checks the settings before anything is written. The formats that need a package are loaded on first use. */
export function exporterOf(
  pass: CallPass,
  format: ExportFormat,
  settings: ExportSettings,
  contents: () => PerfettoContents,
): Writer {
  const weight = weightOf(pass, settings);
  if (settings.inline) {
    // Lines are frames on their way to pprof, and would count as levels.
    if (format === "pprof" && pass.scope.depth) throw new ItraceError("USAGE", "for pprof, give --inline or --depth");
    pass.scope = { ...pass.scope, frameDetail: format === "pprof" ? "lines" : "functions" };
  }
  const writers: Record<ExportFormat, Writer> = {
    perfetto: async (sink) => (await import("./perfetto/trace.js")).writePerfetto(pass, contents(), settings, sink),
    folded: (sink) => writeFolded(pass, weight, sink),
    svg: (sink) => writeFlameGraph(pass, weight, sink),
    pprof: async (sink) => (await import("./pprof.js")).writePprof(pass, weight, sink),
    parquet: async (sink) => (await import("./parquet/file.js")).writeParquet(pass, sink),
  };
  return writers[format];
}

export function exportFormatOf(destination: Destination, options: ExportSettings): ExportFormat {
  const path = typeof destination === "string" ? destination.toLowerCase() : "";
  const { format = EXPORT_FORMATS.find((name) => EXTENSIONS[name].some((ending) => path.endsWith(ending))) } = options;
  if (format === undefined || !EXPORT_FORMATS.includes(format)) {
    const known = EXPORT_FORMATS.map((name) => `${name} (${EXTENSIONS[name][0]})`).join(", ");
    throw new ItraceError(
      "USAGE",
      `give a --format, or an output file with its extension: ${known}; or for counts lcov (.info), bolt, llvm-prof`,
    );
  }
  const forStacks = options.inline ? "--inline" : options.weight !== undefined && "--weight";
  if (forStacks && (format === "perfetto" || format === "parquet")) {
    throw new ItraceError("USAGE", `${forStacks} is for folded, svg and pprof, not for ${format}`);
  }
  if (options.lines && format !== "perfetto")
    throw new ItraceError("USAGE", `--lines is for perfetto, not for ${format}`);
  return format;
}

function weightOf({ source }: CallPass, { weight = source.hasTime ? "time" : "instructions" }: ExportSettings): Weight {
  const available = WEIGHTS.filter((name) => hasWeight(source, name));
  if (available.includes(weight)) return weight;
  throw new ItraceError("USAGE", `this trace cannot be weighted by ${weight}: choose one of ${available.join(", ")}`);
}
