// The views as the library exports them: each opens its input, and adds the summary of the run.

import { type Destination, type Sink, withSink } from "../base/files/destination.js";
import { type ExportSettings, exporterOf, exportFormatOf } from "../views/export/formats.js";
import { type GraphStyle, writeGraph } from "../views/graph.js";
import { type Latencies, type LatencySettings, measureLatency, writeLatency } from "../views/latency.js";
import { measureProfile, type ProfileSettings, type ProfileTable, writeProfile } from "../views/profile.js";
import { CallPass, type ScopeOptions } from "../views/view.js";
import type { KernelTrace } from "./kernel-trace.js";
import type { RunOptions } from "./options.js";
import type { Recording } from "./recording.js";
import type { SummarizedCalls, Summary } from "./summary.js";

/** What a view reads. */
export type CallInput = Recording | KernelTrace;

export interface ViewOptions extends RunOptions, ScopeOptions {}

export interface ViewSummary extends Summary {
  /** What a user may not expect, such as lost events or a name that matched no function. One sentence each. */
  readonly notices: readonly string[];
}

export interface GraphOptions extends ViewOptions, GraphStyle {}
export interface ProfileOptions extends ViewOptions, ProfileSettings {}
export interface LatencyOptions extends ViewOptions, LatencySettings {}
export interface ExportOptions extends ViewOptions, ExportSettings {}

export interface Profile extends ProfileTable {
  readonly summary: ViewSummary;
}

export interface Latency extends Latencies {
  readonly summary: ViewSummary;
}

/** Writes the indented calls with their durations. */
export async function printGraph(
  input: CallInput,
  destination: Destination,
  options: GraphOptions = {},
): Promise<ViewSummary> {
  const view = new OpenView(input, options);
  return view.writeTo(destination, (sink) => writeGraph(view.pass, sink, options));
}

/** Sums the calls of each function. */
export async function profileOf(input: CallInput, options: ProfileOptions = {}): Promise<Profile> {
  const view = new OpenView(input, options);
  return { ...(await measureProfile(view.pass, options)), summary: view.summary() };
}

/** Writes the profile as a table, or as JSON. */
export async function printProfile(
  input: CallInput,
  destination: Destination,
  options: ProfileOptions & { readonly json?: boolean } = {},
): Promise<ViewSummary> {
  const view = new OpenView(input, options);
  return view.writeTo(destination, (sink) => writeProfile(view.pass, sink, options));
}

/** How long the calls of some functions take, and which are the slowest. */
export async function latencyOf(input: CallInput, options: LatencyOptions): Promise<Latency> {
  const view = new OpenView(input, options);
  return { ...(await measureLatency(view.pass, options)), summary: view.summary() };
}

/** Writes the histogram and the slowest calls. */
export async function printLatency(
  input: CallInput,
  destination: Destination,
  options: LatencyOptions,
): Promise<ViewSummary> {
  const view = new OpenView(input, options);
  return view.writeTo(destination, (sink) => writeLatency(view.pass, sink, options));
}

/** Writes the calls in a format that another tool reads. */
export async function exportCalls(
  input: CallInput,
  destination: Destination,
  options: ExportOptions = {},
): Promise<ViewSummary> {
  const format = exportFormatOf(destination, options);
  const view = new OpenView(input, options);
  // A recording may have trace events beside its calls, or nothing else.
  const contents = () =>
    "events" in input && view.pass.source.hasTime
      ? { hasCalls: input.hasTrace, events: input.events({ ...options, itrace: false, onProgress: undefined }) }
      : { hasCalls: true, events: [] };
  return view.writeTo(destination, exporterOf(view.pass, format, options, contents));
}

class OpenView {
  readonly pass: CallPass;
  private readonly source: SummarizedCalls;

  constructor(
    input: CallInput,
    private readonly options: ViewOptions,
  ) {
    this.source = input.callSource(options);
    this.pass = new CallPass(this.source, options);
  }

  async writeTo(destination: Destination, write: (sink: Sink) => Promise<void>): Promise<ViewSummary> {
    await withSink(destination, { inputs: this.source.inputs ?? [], signal: this.options.signal }, write);
    return this.summary();
  }

  summary(): ViewSummary {
    const { summary = { errors: [], missing: [] }, notices = [] } = this.source;
    return { ...summary, notices: [...notices, ...this.pass.notices] };
  }
}
