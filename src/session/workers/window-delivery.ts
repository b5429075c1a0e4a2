import { writeSync } from "node:fs";
import { Arena } from "../../../decoder/memory/arena.js";
import { CHUNK_BYTES, type ChunkSupply } from "../../output/chunk-writer.js";
import type { WindowReport } from "../job.js";
import type { Turn } from "../window/runner.js";
import { type Assignment, passTurn, Shared, Slots, type WorkerMessage, waitFor } from "./protocol.js";

/**
 * Takes a worker's output away, window by window. Chunks go to the main thread, unless the worker can append them to
 * the output file itself: that spares two threads a sleep for each chunk, and the same memory serves again at once.
 */
export class WindowDelivery implements ChunkSupply, Turn {
  readonly arena = new Arena();
  private readonly memory = this.arena.allocateLasting(Slots.Count * CHUNK_BYTES);
  private window = 0;
  private slot = 0;
  private appendedBytes = 0;

  constructor(
    private readonly assignment: Assignment,
    private readonly post: (message: WorkerMessage) => void,
  ) {
    post({ kind: "memory", memory: this.memory });
  }

  begin(window: number): void {
    this.window = window;
    this.appendedBytes = 0;
  }

  end(report: WindowReport): void {
    const { window, appendedBytes } = this;
    if (this.hasCome && this.lentSlots() === 0) passTurn(this.assignment.shared, window);
    this.post({ kind: "done", window, report, appendedBytes });
  }

  get hasCome(): boolean {
    return Atomics.load(this.assignment.shared, Shared.Turn) >= this.window;
  }

  wait(): void {
    waitFor(this.assignment.shared, Shared.Turn, this.window);
  }

  /** The first free slot, so that few are ever touched while the reader keeps up. */
  take(): Uint8Array {
    const { slots } = this.assignment;
    for (;;) {
      const releases = Atomics.load(slots, Slots.Releases);
      const count = this.hasCome ? Slots.InTurn : Slots.Count;
      for (this.slot = 0; this.slot < count; this.slot++) {
        if (Atomics.load(slots, this.slot) === 0)
          return this.memory.subarray(this.slot * CHUNK_BYTES, (this.slot + 1) * CHUNK_BYTES);
      }
      Atomics.wait(slots, Slots.Releases, releases);
    }
  }

  send(bytes: Uint8Array, notes: unknown[]): void {
    const { window, slot } = this;
    const start = this.append(bytes);
    if (start === bytes.length && notes.length === 0) return;
    Atomics.store(this.assignment.slots, slot, 1);
    this.post({ kind: "chunk", window, slot, start, end: bytes.length, notes });
  }

  /** Returns how many of the bytes it has written. */
  private append(bytes: Uint8Array): number {
    const { fd } = this.assignment;
    if (fd === undefined || !this.hasCome || this.lentSlots() > 0) return 0;
    try {
      const count = writeSync(fd, bytes);
      this.appendedBytes += count;
      return count;
    } catch {
      // The main thread will meet the same fault, and knows what to say of it.
      return 0;
    }
  }

  private lentSlots(): number {
    let count = 0;
    for (let slot = 0; slot < Slots.Count; slot++) count += Atomics.load(this.assignment.slots, slot);
    return count;
  }
}
