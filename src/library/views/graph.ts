import type { Destination } from "../../base/files/destination.js";
import { type GraphStyle, writeGraph } from "../../views/graph.js";
import { type CallInput, OpenView, type ViewOptions, type ViewSummary } from "./open-view.js";

export interface GraphOptions extends ViewOptions, GraphStyle {}

/** Writes the indented calls with their durations. */
export async function printGraph(
  input: CallInput,
  destination: Destination,
  options: GraphOptions = {},
): Promise<ViewSummary> {
  const view = new OpenView(input, options);
  return view.writeTo(destination, (sink) => writeGraph(view.pass, sink, options));
}
