import type { MessagePort } from "node:worker_threads";
import type { ItraceErrorCode } from "../../base/errors.js";
import type { Job, Window, WindowReport } from "../job.js";

/** A worker's chunks lie in shared memory, so handing one over neither copies nor allocates. */
export const enum Slots {
  /** With `CHUNK_BYTES`, this is how far a worker can run ahead of the reader. */
  Count = 22,
  /** Enough to keep the reader busy, for the worker whose output it is reading. */
  InTurn = 4,
  /**
   * After the slots' own words, each 1 while the main thread has the slot: counts releases, and is what a worker waits
   * on.
   */
  Releases = Count,
}

/** The words that all workers share. */
export const enum Shared {
  NextWindow,
  /** How many windows have passed their changes on. */
  Published,
  /** The first window whose output is not all written. */
  Turn,
  Count,
}

export interface Assignment {
  readonly job: Job;
  readonly windows: readonly Window[];
  readonly shared: Int32Array;
  readonly slots: Int32Array;
  /** Ports to the other workers, if the job carries state from window to window. */
  readonly peers: readonly MessagePort[];
  /** A file to which the worker whose turn it is may append its output itself. */
  readonly fd: number | undefined;
}

export type WorkerMessage =
  | { readonly kind: "memory"; readonly memory: Uint8Array }
  | {
      readonly kind: "chunk";
      readonly window: number;
      readonly slot: number;
      /** The part of the slot that is still to be read. */
      readonly start: number;
      readonly end: number;
      readonly notes: unknown[];
    }
  | { readonly kind: "done"; readonly window: number; readonly report: WindowReport; readonly appendedBytes: number }
  | { readonly kind: "failed"; readonly code: ItraceErrorCode; readonly message: string };

/** Call when all the output of a window is written. Its worker and the main thread may both find that. */
export function passTurn(shared: Int32Array, window: number): void {
  Atomics.compareExchange(shared, Shared.Turn, window, window + 1);
  Atomics.notify(shared, Shared.Turn);
}

/** Blocks until a shared word has reached `value`. */
export function waitFor(shared: Int32Array, word: Shared, value: number): void {
  for (let seen = Atomics.load(shared, word); seen < value; seen = Atomics.load(shared, word))
    Atomics.wait(shared, word, seen);
}
