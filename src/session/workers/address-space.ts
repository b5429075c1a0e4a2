import { existsSync, readFileSync } from "node:fs";
import { Arena } from "../../../decoder/memory/arena.js";

const MB = 2 ** 20;
/** The addresses that V8 reserves for a worker's compiled code. It would take 512 MB, and uses a few. */
export const CODE_RANGE_MB = 32;
/** A worker's code range, stack and pools for malloc, and room for its heap and arrays to grow. */
const WORKER_BYTES = 512 * MB;
/** An arena, the demangler and the xz decoder. With room for fewer, some workers would leave names mangled. */
const MEMORIES_PER_WORKER = 3;

function numberIn(file: string, pattern: RegExp): number {
  return existsSync(file) ? Number(pattern.exec(readFileSync(file, "latin1"))?.[1]) : Number.NaN;
}

function usedBytes(): number {
  return 1024 * numberIn("/proc/self/status", /^VmSize:\s+(\d+)/m);
}

/** How many workers `ulimit -v` has room for. V8 aborts the whole process if it cannot get the addresses for one. */
export function workersThatFit(): number {
  const cap = numberIn("/proc/self/limits", /^Max address space\s+(\d+)/m);
  if (Number.isNaN(cap)) return Number.POSITIVE_INFINITY;
  // What a WebAssembly memory reserves depends on Node's release and flags, and is nothing where it is refused.
  const before = usedBytes();
  new Arena();
  const after = usedBytes();
  const perWorker = WORKER_BYTES + MEMORIES_PER_WORKER * Math.max(after - before, 0);
  return Math.max(Math.floor((cap - after - WORKER_BYTES) / perWorker), 0);
}
