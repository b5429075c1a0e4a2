// `perf record --kcore` writes a directory, with a copy of the kernel beside the records. An injected recording is one
// file, so it carries that copy in two features.

import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { reasonOf, systemCodeOf, unlessDamaged } from "../base/errors.js";
import { readWholeFile } from "../base/files/text-file.js";
import { Feature, type Features } from "./features.js";

const FILES = [
  ["kallsyms", Feature.Kallsyms],
  ["kcore", Feature.Kcore],
] as const;

/** Both files together stay within what a reader accepts as features. */
const MAX_FILE_BYTES = 400_000_000;

/** The contents of the files of a `kcore_dir`. */
export interface KernelCopy {
  readonly kallsyms: Uint8Array;
  readonly kcore: Uint8Array | undefined;
}

export function kernelCopyFolder(directory: string): string {
  return join(directory, "kcore_dir");
}

/** The copy that an injected file carries, if it has one. */
export function kernelCopyIn(features: Features): KernelCopy | undefined {
  const kallsyms = features.get(Feature.Kallsyms);
  return kallsyms && { kallsyms, kcore: features.get(Feature.Kcore) };
}

/** Adds to a recording's features what can be read of the `kcore_dir` in its directory. */
export function withKernelCopy(features: Features, directory: string | undefined): Features {
  if (directory === undefined) return features;
  const extended = new Map(features);
  for (const [name, feature] of FILES) {
    const bytes = unlessDamaged(() => readWholeFile(join(kernelCopyFolder(directory), name), MAX_FILE_BYTES));
    if (bytes?.length) extended.set(feature, bytes);
  }
  return extended;
}

/** Such as "perf.data/kcore_dir/kcore: permission denied". Undefined if the copy can be read, or there is none. */
export function whyKernelCopyIsDenied(directory: string): string | undefined {
  for (const [name] of FILES) {
    const path = join(kernelCopyFolder(directory), name);
    try {
      accessSync(path, constants.R_OK);
    } catch (cause) {
      if (systemCodeOf(cause) === "EACCES") return `${path}: ${reasonOf(cause)}`;
    }
  }
  return undefined;
}
