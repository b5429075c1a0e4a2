// The columns that every line starts with: who, and when.

import type { ThreadContext } from "../../../synth/samples/sample-batch.js";
import { escapeText } from "../../base/escape.js";
import type { Field } from "./fields.js";

export type Who = Pick<ThreadContext, "comm" | "pid" | "tid" | "cpu">;

/** A line that is followed by a call chain does not align its name. */
export function whoText({ comm, pid, tid, cpu }: Who, fields: ReadonlySet<Field>, hasCallchain: boolean): string {
  const ids = [...(fields.has("pid") ? [pid] : []), ...(fields.has("tid") ? [tid] : [])].map(String);
  const name = escapeText(comm);
  // perf pads by bytes.
  const padding = hasCallchain ? "" : " ".repeat(Math.max(0, 16 - Buffer.byteLength(name)));
  return (
    (fields.has("comm") ? `${padding}${name} ` : "") +
    (ids.length > 0 ? `${ids[0].padStart(5)}${ids.length > 1 ? `/${ids[1].padEnd(5)}` : ""} ` : "") +
    (fields.has("cpu") ? `[${cpu < 0 ? `-${String(-cpu).padStart(2, "0")}` : String(cpu).padStart(3, "0")}] ` : "")
  );
}

/** For the few times that `TimeText` does not format. */
export function whenText(nanoseconds: bigint | number, showsNanoseconds: boolean): string {
  const text = secondsText(nanoseconds).padStart(15);
  return `${showsNanoseconds ? text : text.slice(0, -3)}: `;
}

/** To nine places, as `--time` reads it. */
export function secondsText(nanoseconds: bigint | number): string {
  const digits = String(nanoseconds < 0 ? -nanoseconds : nanoseconds).padStart(10, "0");
  return `${nanoseconds < 0 ? "-" : ""}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}
