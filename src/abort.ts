import { ItraceError } from "./errors.js";

/** The part of an `AbortSignal` that is used. */
export interface StopSignal {
  readonly aborted: boolean;
  readonly reason: unknown;
  addEventListener(type: "abort", listener: () => void): void;
  removeEventListener(type: "abort", listener: () => void): void;
}

export function abortError({ reason }: StopSignal): ItraceError {
  return reason instanceof ItraceError
    ? reason
    : new ItraceError("ABORTED", "the operation was aborted", { cause: reason });
}

export function throwIfAborted(signal: StopSignal | undefined): void {
  if (signal?.aborted) throw abortError(signal);
}

/** Lets the event loop run in the midst of long synchronous work, since only then can a signal fire. */
export async function checkpoint(signal: StopSignal | undefined): Promise<void> {
  await new Promise(setImmediate);
  throwIfAborted(signal);
}

/** Settles as `promise` does, or as soon as the signal fires: a stream may stay silent for ever. */
export function unlessAborted<T>(promise: Promise<T>, signal: StopSignal | undefined): Promise<T> {
  if (signal === undefined) return promise;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
