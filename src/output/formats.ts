import type { Encoder, EncoderContext } from "./encoder.js";
import { JsonEncoder } from "./json/json-encoder.js";
import { RecordEncoder } from "./perf-data/record-encoder.js";
import type { ReducerSpec } from "./reducer.js";
import type { TextOptions } from "./text/fields.js";
import { LineEncoder } from "./text/line-encoder.js";
import { ColumnEncoder } from "./transfer/column-encoder.js";

/** What a job produces, as plain data. */
export type OutputSpec = EncoderSpec | ReducerSpec;

export type EncoderSpec =
  | { readonly format: "text"; readonly text: TextOptions }
  | { readonly format: "perf-data" }
  | { readonly format: "columns" }
  /** No output: a row follower takes the call events. */
  | { readonly format: "followed" };

export function createEncoder(spec: EncoderSpec, encoding: EncoderContext): Encoder {
  switch (spec.format) {
    case "text":
      return spec.text.json ? new JsonEncoder(spec.text, encoding) : new LineEncoder(spec.text, encoding);
    case "perf-data":
      return new RecordEncoder(encoding);
    case "columns":
      return new ColumnEncoder(encoding);
    case "followed":
      return { encode() {}, endWindow() {} };
  }
}
