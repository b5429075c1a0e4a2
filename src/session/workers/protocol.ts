import type { MessagePort } from "node:worker_threads";
import type { ItraceErrorCode } from "../../base/errors.js";
import type { Job, Window, WindowReport } from "../job.js";

/** A worker's chunks lie in shared memory, so handing one over neither copies nor allocates. */
export const enum Slots {
  /** With `CHUNK_BYTES`, this is how far a worker can run ahead of the reader. */
  Count = 11,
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
  Count,
}

export interface Assignment {
  readonly job: Job;
  readonly windows: readonly Window[];
  readonly shared: Int32Array;
  readonly slots: Int32Array;
  /** Ports to the other workers, if the job carries state from window to window. */
  readonly peers: readonly MessagePort[];
}

export type WorkerMessage =
  | { readonly kind: "memory"; readonly memory: Uint8Array }
  | {
      readonly kind: "chunk";
      readonly window: number;
      readonly slot: number;
      readonly length: number;
      readonly notes: unknown[];
    }
  | { readonly kind: "done"; readonly window: number; readonly report: WindowReport }
  | { readonly kind: "failed"; readonly code: ItraceErrorCode; readonly message: string };
