import { statSync } from "node:fs";
import { availableParallelism } from "node:os";

const LARGE_BYTES = 16 * 1024 * 1024;

/**
 * Opens a recording, and meanwhile prepares the process if the file is large. This is the command's business alone,
 * since a library must not change the program that hosts it.
 */
export async function whileWarmingUp<T>(path: string, jobs: number | undefined, open: () => Promise<T>): Promise<T> {
  const cores = Math.min(jobs ?? Number.POSITIVE_INFINITY, availableParallelism());
  if (cores < 2 || sizeOf(path) < LARGE_BYTES) return open();
  const [{ startWorkersEarly }, { setFlagsFromString }] = await Promise.all([
    import("../session/worker-pool.js"),
    import("node:v8"),
  ]);
  // With every core busy, each worker's optimizing compiler competes with the work. Inlining less halves its time.
  // It is set this late because code that was compiled ahead is only accepted under unchanged flags.
  void startWorkersEarly(Math.min(cores, 4)).then(() =>
    setFlagsFromString("--max-inlined-bytecode-size-cumulative=150"),
  );
  return open();
}

function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch {
    // Opening it will say why.
    return 0;
  }
}
