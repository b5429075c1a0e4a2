// The views that come from exact counts. Their code is loaded on first use.

import { checkChoice, ItraceError } from "../../base/errors.js";
import { jsonWithList } from "../../base/escape.js";
import type { Destination } from "../../base/files/destination.js";
import type { AnnotatedFunction } from "../../views/counts/annotation.js";
import type { ProfiledLine } from "../../views/counts/line-profile.js";
import {
  COUNT_FORMATS,
  type CountFormat,
  countFormatOfPath,
  LINE_ORDERS,
  type LineOrder,
} from "../../views/counts/options.js";
import { checkArguments } from "../arguments.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import { countEdges } from "./count-edges.js";
import { type ViewSummary, writeView } from "./open-view.js";

export interface AnnotateOptions extends RunOptions {
  /** Each is a name or a glob. */
  readonly functions: readonly string[];
  /** Gives source files by their whole paths. */
  readonly fullSourcePath?: boolean;
}

export interface Annotation {
  readonly functions: readonly AnnotatedFunction[];
  readonly summary: ViewSummary;
}

export interface LineProfileOptions extends RunOptions {
  /** The greatest first, or by name. The default is `instructions`. */
  readonly sort?: LineOrder;
  /** Gives source files by their whole paths. */
  readonly fullSourcePath?: boolean;
}

export interface LineProfile {
  readonly lines: readonly ProfiledLine[];
  readonly summary: ViewSummary;
}

export interface CountExportOptions extends RunOptions {
  /** By default `lcov`, if the destination's path ends in `.info` or `.lcov`. */
  readonly format?: CountFormat;
  /**
   * The binaries, by path or just by name. By default `lcov` covers all but the system's libraries, and the other
   * formats take the program that ran most.
   */
  readonly dsos?: readonly string[];
}

interface Printed {
  readonly json?: boolean;
}

/** The source and the instructions of some functions, with how often each ran. */
export async function annotationOf(recording: Recording, options: AnnotateOptions): Promise<Annotation> {
  checkArguments({ recording, options, functions: options?.functions });
  const { chooseCode } = await import("../../views/counts/chosen-code.js");
  const { Annotator } = await import("../../views/counts/annotation.js");
  const { binaries, summarize } = await countEdges(recording, options);
  const { chosen, notices } = chooseCode(binaries, options.functions);
  const annotator = new Annotator(options.fullSourcePath === true);
  return { functions: chosen.map((code) => annotator.annotate(code)), summary: summarize(notices) };
}

/** Writes the annotation as text, or as JSON. */
export async function printAnnotation(
  recording: Recording,
  destination: Destination,
  options: AnnotateOptions & Printed,
): Promise<ViewSummary> {
  checkArguments({ recording, destination, options, functions: options?.functions });
  const { annotationTextOf } = await import("../../views/counts/annotation-text.js");
  return writeView(recording, destination, options, async () => {
    const { functions, summary } = await annotationOf(recording, options);
    return { text: options.json ? jsonWithList({}, "functions", functions) : annotationTextOf(functions), summary };
  });
}

/** Sums the instructions and the time of each source line. */
export async function lineProfileOf(recording: Recording, options: LineProfileOptions = {}): Promise<LineProfile> {
  checkArguments({ recording, options });
  const { sort = "instructions", fullSourcePath = false } = options;
  checkChoice("sort lines by", sort, LINE_ORDERS);
  const { profileLines } = await import("../../views/counts/line-profile.js");
  const { binaries, summarize } = await countEdges(recording, options);
  const lines = profileLines(binaries, sort, fullSourcePath);
  const hasLines = lines.length === 0 || lines.some(({ srcline }) => srcline !== null);
  const notices = hasLines ? [] : ["no code that ran has debug information, so each row is a whole function"];
  return { lines, summary: summarize(notices) };
}

/** Writes the profile of the lines as a table, or as JSON. */
export async function printLineProfile(
  recording: Recording,
  destination: Destination,
  options: LineProfileOptions & Printed = {},
): Promise<ViewSummary> {
  checkArguments({ recording, destination, options });
  const { lineTableOf } = await import("../../views/counts/line-profile.js");
  return writeView(recording, destination, options, async () => {
    const { lines, summary } = await lineProfileOf(recording, options);
    return { text: options.json ? jsonWithList({}, "lines", lines) : lineTableOf(lines), summary };
  });
}

/** Writes coverage for lcov, or a profile for BOLT or for LLVM. */
export async function exportCounts(
  recording: Recording,
  destination: Destination,
  options: CountExportOptions = {},
): Promise<ViewSummary> {
  checkArguments({ recording, destination, options });
  const { format = typeof destination === "string" ? countFormatOfPath(destination) : undefined, dsos } = options;
  if (format === undefined || !COUNT_FORMATS.includes(format))
    throw new ItraceError("USAGE", `bad format: expected one of ${COUNT_FORMATS.join(", ")}`);
  const { countExportOf } = await import("../../views/counts/count-export.js");
  return writeView(recording, destination, options, async () => {
    const { binaries, summarize } = await countEdges(recording, options);
    const missing = summarize([]).missing.map(({ message }) => message);
    const { text, notices } = countExportOf(format, { ran: binaries, missing }, dsos);
    return { text, summary: summarize(notices) };
  });
}
