import { type Compression, compressionOf } from "../base/compression/decompress.js";
import { ItraceError } from "../base/errors.js";
import { looksLikeText } from "../base/text-lines.js";
import { MAGIC } from "./contents.js";

type Signature = "little-endian" | "big-endian" | Compression;

export const SIGNATURE_BYTES = 8;

const PSB_START = "\x02\x82".repeat(4);

/** Tells what a file is by its first bytes, and throws if it cannot hold a recording. */
export function signatureOf(head: Buffer, name: string): Signature {
  const start = head.toString("latin1", 0, SIGNATURE_BYTES);
  if (start === MAGIC) return "little-endian";
  if (start === "2ELIFREP") return "big-endian";
  const compression = compressionOf(head);
  if (compression !== undefined) return compression;
  if (start === "PERFFILE" || start === "ELIFFREP") {
    throw new ItraceError("UNSUPPORTED", `${name} is in the first perf.data format, of 2011 or before`);
  }
  if (start === "") throw new ItraceError("NOT_PERF_DATA", `${name} is empty`);
  throw new ItraceError(
    "NOT_PERF_DATA",
    `${name} is not a perf.data file${adviceFor(head.subarray(0, SIGNATURE_BYTES))}`,
  );
}

function adviceFor(head: Buffer): string {
  if (head.toString("latin1") === PSB_START) return "; for bare Intel PT packets, use --raw";
  return looksLikeText(head) ? "; for function_graph text, use graph, profile, latency or export with --ftrace" : "";
}
