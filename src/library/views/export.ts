import type { Destination } from "../../base/files/destination.js";
import { type ExportSettings, exporterOf, exportFormatOf } from "../../views/export/formats.js";
import { type CallInput, OpenView, type ViewOptions, type ViewSummary } from "./open-view.js";

export interface ExportOptions extends ViewOptions, ExportSettings {}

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
