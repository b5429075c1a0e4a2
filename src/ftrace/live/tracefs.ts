import { closeSync, constants, existsSync, openSync, readFileSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { ItraceError, reasonOf, systemCodeOf } from "../../base/errors.js";

const USUAL_ROOTS = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/** The folder where tracefs is mounted. */
export function findTracefs(given: string | undefined): string {
  const candidates = given === undefined ? USUAL_ROOTS : [given];
  for (const root of candidates) {
    try {
      statSync(join(root, "instances"));
      return root;
    } catch (error) {
      if (systemCodeOf(error) === "EACCES") throw tracefsError(`use ${root}`, error);
    }
  }
  const advice = `mount it with "sudo mount -t tracefs nodev ${USUAL_ROOTS[0]}" (the kernel needs CONFIG_FTRACE)`;
  throw new ItraceError("UNSUPPORTED", `no tracefs at ${candidates.join(" or ")}: ${advice}`);
}

export function tracefsError(action: string, cause: unknown): ItraceError {
  const code = systemCodeOf(cause);
  let advice = "";
  if (code === "EACCES" || code === "EPERM") advice = "; live tracing needs root (try sudo) and no kernel lockdown";
  if (code === "EROFS") advice = "; mount tracefs read-write";
  return new ItraceError("WRITE_FAILED", `cannot ${action}: ${reasonOf(cause)}${advice}`, { cause });
}

/** The top level of tracefs, or an instance. */
export class TraceFolder {
  constructor(readonly path: string) {}

  has(file: string): boolean {
    return existsSync(join(this.path, file));
  }

  read(file: string): string {
    try {
      return readFileSync(join(this.path, file), "utf8").trim();
    } catch (error) {
      throw tracefsError(`read ${join(this.path, file)}`, error);
    }
  }

  set(file: string, value: string): void {
    this.write(file, constants.O_TRUNC, value);
  }

  /** Adds to a list. */
  add(file: string, value: string): void {
    this.write(file, constants.O_APPEND, value);
  }

  openPipe(): number {
    try {
      return openSync(join(this.path, "trace_pipe"), constants.O_RDONLY | constants.O_NONBLOCK);
    } catch (error) {
      throw tracefsError(`read ${join(this.path, "trace_pipe")}`, error);
    }
  }

  private write(file: string, mode: number, value: string): void {
    const path = join(this.path, file);
    // Without the newline the kernel acts on a filter only at close, and reports no error.
    const bytes = Buffer.from(`${value}\n`);
    let fd: number | undefined;
    try {
      fd = openSync(path, constants.O_WRONLY | mode);
      for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done) || bytes.length;
    } catch (error) {
      throw tracefsError(`write ${JSON.stringify(value)} to ${path}`, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }
}
