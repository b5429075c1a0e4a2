// Tunes the process to the size of the input. This is the command's business alone, since a library must not change the
// program that hosts it. V8 accepts code that was compiled ahead only under unchanged flags, so they are set late.

import { statSync } from "node:fs";
import { availableParallelism } from "node:os";

/** Below this, flags gain nothing. The build relies on it: the code of its training run must be of unchanged flags. */
const TINY_BYTES = 16 * 1024;
const SMALL_BYTES = 512 * 1024;
const LARGE_BYTES = 16 * 1024 * 1024;

/** A short run is over before optimized code pays for itself, and it calls few of the demangler's functions. */
const FOR_SHORT_RUNS = "--interrupt-budget=2000000 --wasm-tiering-budget=200000000 --wasm-lazy-validation";

/** With every core busy, each worker's optimizing compiler competes with the work. These halve its time. */
const INLINE_LESS = "--max-inlined-bytecode-size-cumulative=150";
const OPTIMIZE_LESS = "--interrupt-budget=200000 --no-turbo-loop-peeling --no-turbo-store-elimination";
/** Where memory is plenty, V8 lets a heap grow fourfold between collections. That shows with thousands of threads. */
const GROW_LESS = "--heap-growing-percent=50";
/** Later versions have a quick compiler for code that is only warm, and other flags. */
const IS_NODE_20 = process.versions.node.startsWith("20.");

/** Opens a recording, and meanwhile prepares the process. */
export async function whileWarmingUp<T>(path: string, jobs: number | undefined, open: () => Promise<T>): Promise<T> {
  const size = sizeOf(path);
  if (size >= LARGE_BYTES) await prepareWorkers(Math.min(jobs ?? Number.POSITIVE_INFINITY, availableParallelism()));
  if (size >= TINY_BYTES && size < SMALL_BYTES && IS_NODE_20) setFlagsQuickly(FOR_SHORT_RUNS);
  return open();
}

async function prepareWorkers(cores: number): Promise<void> {
  if (cores < 2) return;
  const [{ startWorkersEarly }, { setFlagsFromString }] = await Promise.all([
    import("../session/worker-pool.js"),
    import("node:v8"),
  ]);
  const flags = [INLINE_LESS, GROW_LESS, ...(IS_NODE_20 ? [OPTIMIZE_LESS] : [])].join(" ");
  void startWorkersEarly(Math.min(cores, 4)).then(() => setFlagsFromString(flags));
}

/** node:v8 brings all of Node's streams, a twentieth of a short run. Node 20 still has an older way, which it warns of. */
function setFlagsQuickly(flags: string): void {
  const node20 = process as typeof process & { binding(name: "v8"): { setFlagsFromString(flags: string): void } };
  const { noDeprecation } = process;
  try {
    process.noDeprecation = true;
    node20.binding("v8").setFlagsFromString(flags);
    process.noDeprecation = noDeprecation;
  } catch {
    // Node's own flags can forbid either step, and the run does without.
  }
}

function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch {
    // Opening it will say why.
    return 0;
  }
}
