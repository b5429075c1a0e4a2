import type { Compression } from "../base/compression/decompress.js";
import { ItraceError } from "../base/errors.js";
import { MAGIC } from "./contents.js";

export type Signature = "little-endian" | "big-endian" | Compression;

export const SIGNATURE_BYTES = 8;

const SIGNATURES: [Signature, string][] = [
  ["little-endian", MAGIC],
  ["big-endian", "2ELIFREP"],
  ["gzip", "\x1f\x8b\x08"],
  ["zstd", "\x28\xb5\x2f\xfd"],
  // pzstd starts with a frame that is to be skipped.
  ["zstd", "\x50\x2a\x4d\x18"],
  ["xz", "\xfd7zXZ\0"],
];

/** Tells what a file is by its first bytes, and throws if it cannot hold a recording. */
export function signatureOf(head: Buffer, name: string): Signature {
  const text = head.toString("latin1", 0, SIGNATURE_BYTES);
  const found = SIGNATURES.find(([, start]) => text.startsWith(start));
  if (found !== undefined) return found[0];
  if (text === "PERFFILE" || text === "ELIFFREP") {
    throw new ItraceError("UNSUPPORTED", `${name} is in the first perf.data format, of 2011 or before`);
  }
  throw new ItraceError("NOT_PERF_DATA", text === "" ? `${name} is empty` : `${name} is not a perf.data file`);
}
