// The entry point of a worker thread. It takes windows until none are left, and blocks whenever it has to wait.

import { parentPort, receiveMessageOnPort } from "node:worker_threads";
import type { Changes } from "../../../synth/window-state.js";
import { ItraceError } from "../../base/errors.js";
import { ChunkWriter } from "../../output/chunk-writer.js";
import type { Window } from "../job.js";
import { batchSizesFor } from "../window/context.js";
import { type StateHandoff, WindowRunner } from "../window/runner.js";
import { type Assignment, Shared, type WorkerMessage, waitFor } from "./protocol.js";
import { WindowDelivery } from "./window-delivery.js";

/** So many keep the serial step busy with one window each, so a second window would only take memory. */
const MANY_PEERS = 7;

class WindowWorker implements StateHandoff {
  private window = 0;
  /** A window that is taken already. */
  private next: number | undefined;

  constructor(private readonly assignment: Assignment) {}

  async work(): Promise<void> {
    const { job, windows, peers } = this.assignment;
    const delivery = new WindowDelivery(this.assignment, post);
    const runner = await WindowRunner.open(job, new ChunkWriter(delivery), batchSizesFor(job));
    for (this.window = this.advance(); this.window < windows.length; this.window = this.advance()) {
      const window = windows[this.window];
      delivery.begin(this.window);
      delivery.end(peers.length > 0 ? runner.runWithHandoff(window, this) : runner.runInTurn(window, delivery));
    }
    runner.close();
  }

  get isReady(): boolean {
    return Atomics.load(this.assignment.shared, Shared.Published) >= this.window;
  }

  takeNext(): Window | undefined {
    if (this.assignment.peers.length >= MANY_PEERS) return undefined;
    this.next = this.advance();
    return this.assignment.windows.at(this.next);
  }

  receive(): Changes[] {
    const { shared, peers } = this.assignment;
    waitFor(shared, Shared.Published, this.window);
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
    await new WindowWorker(assignment).work();
  } catch (error) {
    if (!(error instanceof ItraceError)) throw error;
    post({ kind: "failed", code: error.code, message: error.message });
  }
});
