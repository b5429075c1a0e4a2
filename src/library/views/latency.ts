import type { Destination } from "../../base/files/destination.js";
import type { Latencies } from "../../views/latency/latencies.js";
import { type LatencySettings, measureLatency, writeLatency } from "../../views/latency/latency.js";
import { checkArguments } from "../arguments.js";
import { type CallInput, OpenView, type ViewOptions, type ViewSummary } from "./open-view.js";

export interface LatencyOptions extends ViewOptions, LatencySettings {}

export interface Latency extends Latencies {
  readonly summary: ViewSummary;
}

/** How long the calls of some functions take, and which are the slowest. */
export async function latencyOf(input: CallInput, options: LatencyOptions): Promise<Latency> {
  checkArguments({ input, options, functions: options?.functions });
  const view = new OpenView(input, options);
  return { ...(await measureLatency(view.pass, options)), summary: view.summary() };
}

/** Writes the histogram and the slowest calls. */
export async function printLatency(
  input: CallInput,
  destination: Destination,
  options: LatencyOptions & { readonly json?: boolean },
): Promise<ViewSummary> {
  checkArguments({ input, destination, options, functions: options?.functions });
  const view = new OpenView(input, options);
  return view.writeTo(destination, (sink) => writeLatency(view.pass, sink, options));
}
