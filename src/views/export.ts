import { ItraceError } from "../errors.js";
import type { Destination, Sink } from "../output/destination.js";
import { writeFolded } from "../output/flame/folded.js";
import { writeFlameGraph } from "../output/flame/svg.js";
import type { PerfettoContents } from "../output/perfetto/trace.js";
import { EXPORT_FORMATS, type ExportFormat, WEIGHTS, type Weight } from "./choices.js";
import { hasWeight } from "./stack-weights.js";
import { type CallInput, CallPass, type ViewOptions, type ViewSummary } from "./view.js";

export interface ExportOptions extends ViewOptions {
  /** By default, what the extension of the destination's path says. */
  readonly format?: ExportFormat;
  /** What the width of a frame stands for in `folded`, `svg` and `pprof`. By default time, if there is any. */
  readonly weight?: Weight;
}

const EXTENSIONS: Readonly<Record<ExportFormat, readonly string[]>> = {
  perfetto: [".pftrace", ".perfetto-trace", ".perfetto"],
  folded: [".folded", ".collapsed"],
  svg: [".svg"],
  pprof: [".pprof", ".pb.gz", ".pprof.gz"],
  parquet: [".parquet"],
};

/** Writes the calls in a format that another tool reads. */
export async function exportCalls(
  input: CallInput,
  destination: Destination,
  options: ExportOptions = {},
): Promise<ViewSummary> {
  const format = exportFormatOf(destination, options);
  const pass = new CallPass(input, options);
  const weight = weightOf(pass, options);
  return pass.writeTo(destination, async (sink: Sink) => {
    // The formats that need a package of their own are loaded on first use.
    switch (format) {
      case "perfetto":
        return (await import("../output/perfetto/trace.js")).writePerfetto(
          pass,
          contentsOf(input, pass, options),
          sink,
        );
      case "folded":
        return writeFolded(pass, weight, sink);
      case "svg":
        return writeFlameGraph(pass, weight, sink);
      case "pprof":
        return (await import("../output/pprof.js")).writePprof(pass, weight, sink);
      case "parquet":
        return (await import("../output/parquet.js")).writeParquet(pass, sink);
    }
  });
}

export function exportFormatOf(destination: Destination, options: ExportOptions): ExportFormat {
  const path = typeof destination === "string" ? destination.toLowerCase() : "";
  const { format = EXPORT_FORMATS.find((name) => EXTENSIONS[name].some((ending) => path.endsWith(ending))) } = options;
  if (format === undefined || !EXPORT_FORMATS.includes(format)) {
    const known = EXPORT_FORMATS.map((name) => `${name} (${EXTENSIONS[name][0]})`).join(", ");
    throw new ItraceError("USAGE", `give a --format, or an output file with its extension: ${known}`);
  }
  if (options.weight !== undefined && (format === "perfetto" || format === "parquet")) {
    throw new ItraceError("USAGE", `--weight is for folded, svg and pprof, not for ${format}`);
  }
  return format;
}

function weightOf({ source }: CallPass, { weight = source.hasTime ? "time" : "instructions" }: ExportOptions): Weight {
  const available = WEIGHTS.filter((name) => hasWeight(source, name));
  if (available.includes(weight)) return weight;
  throw new ItraceError("USAGE", `this trace cannot be weighted by ${weight}: choose one of ${available.join(", ")}`);
}

/** A recording may have trace events beside its calls, or nothing else. */
function contentsOf(input: CallInput, { source }: CallPass, options: ExportOptions): PerfettoContents {
  if (!("events" in input) || !source.hasTime) return { hasCalls: true, events: [] };
  return { hasCalls: input.hasTrace, events: input.events({ ...options, itrace: false, onProgress: undefined }) };
}
