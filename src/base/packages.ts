// Finds the packages that are loaded on first use. A bundler does not see them, so they must be installed beside a bundle.

import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { ItraceError } from "./errors.js";

/** The file that this code runs from. Bundled as CommonJS, it has no `import.meta`. */
export function ownPath(): string {
  return import.meta.url ? fileURLToPath(import.meta.url) : __filename;
}

/** The path of a package's entry, or of a file in it such as `NAME/FILE`. */
export function packageFile(name: string): string {
  try {
    return createRequire(ownPath()).resolve(name);
  } catch (cause) {
    const problem = `the package ${name.split("/")[0]} is needed, and is not installed where ${ownPath()} can find it`;
    throw new ItraceError("UNSUPPORTED", problem, { cause });
  }
}

export function loadPackage<Exports>(name: string): Exports {
  return createRequire(ownPath())(packageFile(name));
}
