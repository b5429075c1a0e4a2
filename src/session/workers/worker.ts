// The entry point of a worker thread. It takes windows until none are left, and blocks whenever it has to wait.

import { parentPort, receiveMessageOnPort } from "node:worker_threads";
import { Arena } from "../../../decoder/memory/arena.js";
import type { Changes } from "../../../synth/window-state.js";
import { ItraceError } from "../../base/errors.js";
import { CHUNK_BYTES, type ChunkSupply, ChunkWriter } from "../../output/chunk-writer.js";
import type { Window } from "../job.js";
import { COARSE, FINE } from "../window/context.js";
import { runToEnd, type StateHandoff, WindowRunner } from "../window/runner.js";
import { type Assignment, Shared, Slots, type WorkerMessage } from "./protocol.js";

class WindowWorker implements ChunkSupply, StateHandoff {
  readonly arena = new Arena();
  private readonly memory = this.arena.allocateLasting(Slots.Count * CHUNK_BYTES);
  private window = 0;
  /** A window that is taken already. */
  private next: number | undefined;
  private slot = 0;

  constructor(
    private readonly assignment: Assignment,
    private readonly post: (message: WorkerMessage) => void,
  ) {}

  async work(): Promise<void> {
    const { job, windows, peers } = this.assignment;
    this.post({ kind: "memory", memory: this.memory });
    const runner = await WindowRunner.open(job, new ChunkWriter(this), peers.length > 0 ? FINE : COARSE);
    for (this.window = this.advance(); this.window < windows.length; this.window = this.advance()) {
      const window = windows[this.window];
      const report = peers.length > 0 ? runner.runWithHandoff(window, this) : runToEnd(runner.run(window));
      this.post({ kind: "done", window: this.window, report });
    }
    runner.close();
  }

  /** The first free slot, so that few are ever touched while the reader keeps up. */
  take(): Uint8Array {
    const { slots } = this.assignment;
    for (;;) {
      const releases = Atomics.load(slots, Slots.Releases);
      for (this.slot = 0; this.slot < Slots.Count; this.slot++) {
        if (Atomics.compareExchange(slots, this.slot, 0, 1) === 0)
          return this.memory.subarray(this.slot * CHUNK_BYTES, (this.slot + 1) * CHUNK_BYTES);
      }
      Atomics.wait(slots, Slots.Releases, releases);
    }
  }

  send(bytes: Uint8Array, notes: unknown[]): void {
    this.post({ kind: "chunk", window: this.window, slot: this.slot, length: bytes.length, notes });
  }

  get isReady(): boolean {
    return Atomics.load(this.assignment.shared, Shared.Published) >= this.window;
  }

  takeNext(): Window | undefined {
    this.next = this.advance();
    return this.assignment.windows.at(this.next);
  }

  receive(): Changes[] {
    const { shared, peers } = this.assignment;
    for (
      let published = Atomics.load(shared, Shared.Published);
      published < this.window;
      published = Atomics.load(shared, Shared.Published)
    ) {
      Atomics.wait(shared, Shared.Published, published);
    }
    // Each worker posts its changes before it counts its window, so the ports now hold just what is missing.
    const missing: { window: number; changes: Changes }[] = [];
    for (const port of peers) {
      for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) missing.push(next.message);
    }
    return missing.sort((a, b) => a.window - b.window).map(({ changes }) => changes);
  }

  publish(changes: Changes): void {
    const { shared, peers } = this.assignment;
    for (const port of peers) port.postMessage({ window: this.window, changes });
    Atomics.store(shared, Shared.Published, this.window + 1);
    Atomics.notify(shared, Shared.Published);
  }

  private advance(): number {
    const index = this.next ?? Atomics.add(this.assignment.shared, Shared.NextWindow, 1);
    this.next = undefined;
    return index;
  }
}

const post = (message: WorkerMessage): void => parentPort?.postMessage(message);

// The listener stays, and so does the thread: the main thread takes any exit for a failure.
parentPort?.on("message", async (assignment: Assignment) => {
  try {
    await new WindowWorker(assignment, post).work();
  } catch (error) {
    if (!(error instanceof ItraceError)) throw error;
    post({ kind: "failed", code: error.code, message: error.message });
  }
});
