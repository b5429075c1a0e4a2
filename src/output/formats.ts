import { ColumnEncoder } from "./columns/column-encoder.js";
import type { Encoder, Legend } from "./encoder.js";
import { JsonEncoder } from "./json/json-encoder.js";
import { RecordEncoder } from "./perf-data/record-encoder.js";
import { StepEncoder } from "./steps/step-encoder.js";
import type { TextOptions } from "./text/fields.js";
import { LineEncoder } from "./text/line-encoder.js";

/** What a job produces, as plain data. */
export type OutputSpec =
  | { readonly format: "text"; readonly text: TextOptions }
  | { readonly format: "perf-data" }
  | { readonly format: "columns" }
  | { readonly format: "steps" };

export function createEncoder(spec: OutputSpec, legend: Legend): Encoder {
  switch (spec.format) {
    case "text":
      return spec.text.json ? new JsonEncoder(spec.text, legend) : new LineEncoder(spec.text, legend);
    case "perf-data":
      return new RecordEncoder(legend);
    case "columns":
      return new ColumnEncoder(legend);
    case "steps":
      return new StepEncoder(legend);
  }
}
