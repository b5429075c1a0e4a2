import type { Destination } from "../../base/files/destination.js";
import { writeGraph } from "../../views/graph/graph.js";
import type { GraphStyle } from "../../views/graph/graph-reducer.js";
import { checkArguments } from "../arguments.js";
import { type CallChoice, openChosenCalls } from "./chosen-calls.js";
import type { CallInput, ViewOptions, ViewSummary } from "./open-view.js";

export interface GraphOptions extends ViewOptions, CallChoice, GraphStyle {}

/** Writes the indented calls with their durations. */
export async function printGraph(
  input: CallInput,
  destination: Destination,
  options: GraphOptions = {},
): Promise<ViewSummary> {
  checkArguments({ input, destination, options });
  const view = await openChosenCalls(input, options);
  return view.writeTo(destination, (sink) => writeGraph(view.pass, sink, options));
}
