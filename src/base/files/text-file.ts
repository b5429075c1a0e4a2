import { accessSync, constants, readFileSync, statSync } from "node:fs";
import { ItraceError, reading } from "../errors.js";

/** Below the length of the longest string. */
const MAX_TEXT_BYTES = 500_000_000;

/** Throws unless the path is that of a readable regular file, and gives its size. */
export function requireFile(path: string): number {
  return reading(path, () => {
    const status = statSync(path);
    if (!status.isFile()) throw new Error("not a regular file");
    accessSync(path, constants.R_OK);
    return status.size;
  });
}

/** Files in /proc state no size, so this does not read by position. */
export function readWholeFile(path: string, maxBytes = MAX_TEXT_BYTES): Uint8Array {
  if (requireFile(path) > maxBytes) throw new ItraceError("LIMIT", `${path} has over ${maxBytes} bytes`);
  return reading(path, () => readFileSync(path));
}
