import type { Encoder, Legend } from "../encoder.js";
import { JsonEncoder } from "../json/json-encoder.js";
import type { TextOptions } from "./fields.js";
import { LineEncoder } from "./line-encoder.js";

export function createTextEncoder(options: TextOptions, legend: Legend): Encoder {
  return options.json ? new JsonEncoder(options, legend) : new LineEncoder(options, legend);
}
