import type { StopSignal } from "./abort.js";

/** Fires once. It serves as an `AbortController` would, whose first use takes a fiftieth of a short run. */
export class Closing implements StopSignal {
  aborted = false;
  reason: unknown;
  private readonly listeners = new Set<() => void>();
  private controller: AbortController | undefined;

  addEventListener(_type: "abort", listener: () => void): void {
    this.listeners.add(listener);
  }

  removeEventListener(_type: "abort", listener: () => void): void {
    this.listeners.delete(listener);
  }

  /** A signal that also fires when one of the others does. */
  or(others: readonly AbortSignal[]): StopSignal {
    if (others.length === 0 || this.aborted) return this;
    this.controller ??= new AbortController();
    return AbortSignal.any([this.controller.signal, ...others]);
  }

  abort(reason: unknown): void {
    this.aborted = true;
    this.reason = reason;
    this.controller?.abort(reason);
    for (const listener of this.listeners) listener();
  }
}
