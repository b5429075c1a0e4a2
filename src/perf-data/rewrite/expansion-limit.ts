import type { FileSource } from "../../byte-source.js";
import { ItraceError } from "../../errors.js";

const FREE_BYTES = 256 * 2 ** 20;
const MAX_RATIO = 2000;

/** Keeps a small file from filling the disk. Real recordings expand by a few times to a few hundred. */
export function checkExpansion(input: FileSource, outputSize: number): void {
  if (outputSize > FREE_BYTES + MAX_RATIO * input.size) {
    throw new ItraceError("LIMIT", `${input.name} expands to more than ${MAX_RATIO} times its size`);
  }
}
