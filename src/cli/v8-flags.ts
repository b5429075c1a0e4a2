import { setFlagsFromString } from "node:v8";

/**
 * V8 optimizes each worker's code anew, on cores that the workers need. Six times its usual threshold spares it the
 * functions that are only warm: docs/performance.md has the gain. `--jobs 1` leaves V8 a core, and gains nothing.
 *
 * Only the command calls this, since a library must not change the program that hosts it.
 */
export function tuneV8(jobs: number | undefined): void {
  // Later releases of Node have no such flag, and would complain on standard error.
  if (jobs !== 1 && process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=400000");
}
