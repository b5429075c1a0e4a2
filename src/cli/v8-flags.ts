// Only the command sets flags of V8, since a library must not change the program that hosts it. Each is set only under
// the releases of Node that are known to have it: another would complain on standard error. docs/performance.md has the
// gains.

import { setFlagsFromString } from "node:v8";

export function tuneV8(jobs: number | undefined): void {
  const release = Number.parseInt(process.versions.node, 10);
  // V8 optimizes each worker's code anew, on cores that the workers need. Six times its usual threshold spares it the
  // functions that are only warm. `--jobs 1` leaves V8 a core, and gains nothing.
  if (jobs !== 1 && release === 20) setFlagsFromString("--interrupt-budget=400000");
  // V8 would let each worker's heap grow fourfold before it collects.
  if (release <= 26) setFlagsFromString("--heap-growing-percent=50");
}
