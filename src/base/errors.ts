/** Why an operation failed. Problems inside the trace are events, never exceptions. */
export type ItraceErrorCode =
  /** An option is malformed, or options contradict each other. */
  | "USAGE"
  /** The input does not exist or cannot be read. */
  | "READ_FAILED"
  /** The input is not in the expected format. */
  | "NOT_PERF_DATA"
  /** The input is damaged so that nothing can be recovered. */
  | "CORRUPT"
  /** The input, or the system, needs something that itrace does not do. */
  | "UNSUPPORTED"
  /** The input exceeds one of the documented limits. */
  | "LIMIT"
  | "WRITE_FAILED"
  | "WORKER_FAILED"
  | "ABORTED"
  /** The recording was used after `close()`. */
  | "CLOSED";

const DAMAGE_CODES: readonly ItraceErrorCode[] = ["READ_FAILED", "CORRUPT", "UNSUPPORTED", "LIMIT"];

export class ItraceError extends Error {
  override readonly name = "ItraceError";

  constructor(
    readonly code: ItraceErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** Refuses a value that is none of the choices: "cannot sort by 'size': expected one of …". */
export function checkChoice(action: string, given: string, choices: readonly string[]): void {
  if (!choices.includes(given))
    throw new ItraceError("USAGE", `cannot ${action} '${given}': expected one of ${choices.join(", ")}`);
}

/** A system error's text without Node's code prefix and system call: "no such file or directory". */
export function reasonOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return /^E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
}

export function readFailure(name: string, cause: unknown): ItraceError {
  if (lacksDescriptors(cause)) {
    const advice = "raise the limit with ulimit -n, or use fewer --jobs";
    return new ItraceError("LIMIT", `cannot read ${name}: too many open files; ${advice}`, { cause });
  }
  return new ItraceError("READ_FAILED", `cannot read ${name}: ${reasonOf(cause)}`, { cause });
}

export function changeFailure(name: string): ItraceError {
  return new ItraceError("READ_FAILED", `${name} changed while it was being read`);
}

/** Runs `action`, and reports whatever it throws as a failure to read `name`. */
export function reading<T>(name: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    throw readFailure(name, cause);
  }
}

/** Such as `EPIPE`, also where it is the cause of one of our errors. */
export function systemCodeOf(error: unknown): string | undefined {
  if (error instanceof ItraceError) return systemCodeOf(error.cause);
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Whether the process or the system has as many files open as it may. That says nothing about the file. */
export function lacksDescriptors(error: unknown): boolean {
  const code = systemCodeOf(error);
  return code === "EMFILE" || code === "ENFILE";
}

/** For what a run can do without, such as debug information: a bad piece costs some names, and not the run. */
export function unlessDamaged<T>(read: () => T | undefined): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ItraceError && DAMAGE_CODES.includes(error.code) && !lacksDescriptors(error)) return undefined;
    throw error;
  }
}
