import { Worker, type WorkerOptions } from "node:worker_threads";
import { ownPath } from "../../base/packages.js";

/** The build puts the worker's code in the library, since a program that bundles that leaves `worker.cjs` behind. */
const source = (import.meta as { workerSource?: string }).workerSource;

export function startWorker(options: WorkerOptions): Worker {
  if (source === undefined) return new Worker(new URL("./worker.cjs", import.meta.url), options);
  // As in a module, its variables are local, and it finds packages from the library's file.
  return new Worker(`(function (__filename) {${source}\n})(${JSON.stringify(ownPath())})`, { ...options, eval: true });
}
