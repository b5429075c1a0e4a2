import type { Destination } from "../../base/files/destination.js";
import { type ExportSettings, exporterOf, exportFormatOf } from "../../views/export/formats.js";
import { checkArguments } from "../arguments.js";
import { type CallChoice, openChosenCalls } from "./chosen-calls.js";
import { type CallInput, isRecording, type ViewOptions, type ViewSummary } from "./open-view.js";

export interface ExportOptions extends ViewOptions, CallChoice, ExportSettings {}

/** Writes the calls in a format that another tool reads. */
export async function exportCalls(
  input: CallInput,
  destination: Destination,
  options: ExportOptions = {},
): Promise<ViewSummary> {
  checkArguments({ input, destination, options });
  const format = exportFormatOf(destination, options);
  const view = await openChosenCalls(input, options);
  // A recording may have trace events beside its calls, or nothing else.
  const contents = () =>
    isRecording(input) && view.pass.source.hasTime
      ? { hasCalls: input.hasTrace, events: input.events({ ...options, itrace: false, onProgress: undefined }) }
      : { hasCalls: true, events: [] };
  return view.writeTo(destination, exporterOf(view.pass, format, options, contents));
}
