import { ItraceError } from "./errors.js";

export function abortError({ reason }: AbortSignal): ItraceError {
  return reason instanceof ItraceError
    ? reason
    : new ItraceError("ABORTED", "the operation was aborted", { cause: reason });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}

/** Fires with a caller's signal. Many runs may share that, and Node warns at more than ten listeners. */
export function ownSignal(signal: AbortSignal | undefined): AbortSignal | undefined {
  return signal && AbortSignal.any([signal]);
}

/** Lets the event loop run in the midst of long synchronous work, since only then can a signal fire. */
export async function checkpoint(signal: AbortSignal | undefined): Promise<void> {
  await new Promise(setImmediate);
  // The first turn may have begun after the loop looked for the system's signals.
  await new Promise(setImmediate);
  throwIfAborted(signal);
}

/** Seconds for which work may keep the event loop waiting. */
const MAX_BUSY_SECONDS = 0.05;

/** Gives a function to call often in a long loop. Now and then it is a checkpoint. */
export function pacer(signal: AbortSignal | undefined): () => Promise<void> | undefined {
  let dueAt = process.uptime() + MAX_BUSY_SECONDS;
  return () => {
    if (process.uptime() < dueAt) return undefined;
    dueAt = process.uptime() + MAX_BUSY_SECONDS;
    return checkpoint(signal);
  };
}

/** Settles as `promise` does, or as soon as the signal fires: a stream may stay silent for ever. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return promise;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
