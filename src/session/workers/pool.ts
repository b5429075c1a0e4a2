import { MessageChannel, type MessagePort, type ResourceLimits, type Worker } from "node:worker_threads";
import { needsWindowState } from "../../../synth/synthesizer.js";
import { ItraceError, reasonOf } from "../../base/errors.js";
import type { SharedFile } from "../../base/files/shared-file.js";
import { newSharedMemory } from "../../machine/shared-tables.js";
import { CHUNK_BYTES, type Chunk } from "../../output/chunk-writer.js";
import type { Job, Window, WindowReport } from "../job.js";
import { CODE_RANGE_MB } from "./address-space.js";
import { type Assignment, passTurn, Shared, Slots, type WorkerMessage } from "./protocol.js";
import { startWorker } from "./start.js";

interface Delivery {
  readonly message: Exclude<WorkerMessage, { kind: "failed" | "memory" }>;
  readonly from: { readonly slots: Int32Array; memory: Uint8Array };
}

/**
 * V8 would give each worker 48 MB for young objects. A worker makes garbage only when it meets new code, and of many
 * workers each meets less.
 */
function limitsFor(count: number): ResourceLimits {
  return { maxYoungGenerationSizeMb: count > 2 ? 3 : 12, codeRangeSizeMb: CODE_RANGE_MB };
}

/** Workers that run the windows of one job in any order, while their output is read in order. */
export class WorkerPool {
  private readonly workers: Worker[];
  private readonly shared = sharedWords(Shared.Count);
  private readonly deliveries = new Map<number, Delivery[]>();
  private failure: unknown;
  private wake: (() => void) | undefined;

  constructor(
    job: Job,
    windows: readonly Window[],
    count: number,
    /** Where the chunks go, if workers may write them there themselves. `read` gives only the others. */
    private readonly file?: SharedFile,
  ) {
    const ports = connectAll(needsWindowState(job.options) ? count : 0);
    const images = { ...job.images, sharedMemory: newSharedMemory() };
    this.workers = Array.from({ length: count }, (_, index) => {
      return this.start(limitsFor(count), {
        job: { ...job, images },
        windows,
        shared: this.shared,
        slots: sharedWords(Slots.Count + 1),
        peers: ports[index] ?? [],
        fd: file?.fd,
      });
    });
  }

  /** Yields a window's chunks, each valid until the next is asked for. */
  async *read(window: number): AsyncGenerator<Chunk, WindowReport> {
    for (;;) {
      const { message, from } = await this.next(window);
      if (message.kind === "done") {
        this.deliveries.delete(window);
        if (this.file) this.file.appendedBytes += message.appendedBytes;
        passTurn(this.shared, window);
        return message.report;
      }
      const start = message.slot * CHUNK_BYTES;
      yield { bytes: from.memory.subarray(start + message.start, start + message.end), notes: message.notes };
      Atomics.store(from.slots, message.slot, 0);
      Atomics.add(from.slots, Slots.Releases, 1);
      Atomics.notify(from.slots, Slots.Releases);
    }
  }

  /** Makes a pending and any later `read` throw. */
  fail(error: unknown): void {
    this.failure ??= error;
    this.wake?.();
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }

  private async next(window: number): Promise<Delivery> {
    for (;;) {
      if (this.failure) throw this.failure;
      const delivery = this.deliveries.get(window)?.shift();
      if (delivery) return delivery;
      // Workers hold the process open only while someone waits for them, so an abandoned iterator cannot.
      for (const worker of this.workers) worker.ref();
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      for (const worker of this.workers) worker.unref();
    }
  }

  private start(resourceLimits: ResourceLimits, assignment: Assignment): Worker {
    // The flags of the host program, such as --input-type, are not meant for this script.
    const worker = startWorker({ execArgv: [], resourceLimits });
    const die = (reason: string, cause?: unknown): void =>
      this.fail(new ItraceError("WORKER_FAILED", `a worker thread died: ${reason}`, { cause }));
    worker.on("error", (error) => die(reasonOf(error), error));
    worker.on("exit", (status) => die(`it ended with status ${status}`));
    const from: Delivery["from"] = { slots: assignment.slots, memory: new Uint8Array() };
    worker.on("message", (message: WorkerMessage) => {
      if (message.kind === "failed") return this.fail(new ItraceError(message.code, message.message));
      if (message.kind === "memory") {
        from.memory = message.memory;
        return;
      }
      const waiting = this.deliveries.get(message.window) ?? [];
      waiting.push({ message, from });
      this.deliveries.set(message.window, waiting);
      this.wake?.();
    });
    worker.postMessage(assignment, assignment.peers);
    return worker;
  }
}

function sharedWords(count: number): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4 * count));
}

/** For each of `count` workers, a port to each of the others. */
function connectAll(count: number): MessagePort[][] {
  const ports = Array.from({ length: count }, (): MessagePort[] => []);
  for (let first = 0; first < count; first++) {
    for (let second = 0; second < first; second++) {
      const { port1, port2 } = new MessageChannel();
      ports[first].push(port1);
      ports[second].push(port2);
    }
  }
  return ports;
}
