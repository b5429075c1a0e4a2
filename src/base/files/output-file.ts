import {
  closeSync,
  fchmodSync,
  fstatSync,
  openSync,
  readlinkSync,
  realpathSync,
  renameSync,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ItraceError } from "../errors.js";
import { attemptWrite, type Input, refuseInputsAt } from "./inputs.js";

export interface OutputFileOptions {
  /** Such as 0o600. Without it, a file that is replaced keeps its mode and a new one follows the umask. */
  mode?: number;
}

/** A file that appears under its name only when it is complete. A device or a FIFO is written straight through. */
export class OutputFile {
  /** Whether `writeAt` works. It does not for a FIFO or a terminal. */
  readonly seekable: boolean;
  private open = true;
  private readonly discardAtExit = (): void => this.discard();

  private constructor(
    private readonly path: string,
    private readonly fd: number,
    private pending?: { temporary: string; target: string },
  ) {
    this.seekable = pending !== undefined || canSeek(fd);
    if (pending !== undefined) process.on("exit", this.discardAtExit);
  }

  /** None of `inputs` may be replaced. */
  static create(path: string, inputs: readonly Input[], options: OutputFileOptions = {}): OutputFile {
    refuseInputsAt(path, inputs);
    return attemptWrite(path, () => {
      const existing = statSync(path, { bigint: true, throwIfNoEntry: false });
      // A name that ends in a slash goes this way too, for the system to refuse.
      if (existing === undefined ? path.endsWith("/") : !existing.isFile())
        return new OutputFile(path, openSync(path, "w"));
      const target = existing === undefined ? followDanglingLinks(path) : realpathSync(path);
      const unique = `${process.pid}-${Math.random().toString(36).slice(2, 10)}`;
      const temporary = join(dirname(target), `.${basename(target).slice(0, 48)}.${unique}.tmp`);
      const mode = options.mode ?? (existing && Number(existing.mode) & 0o777);
      const file = new OutputFile(path, openSync(temporary, "wx", mode ?? 0o666), { temporary, target });
      if (mode !== undefined) setModeIfPossible(file.fd, mode);
      return file;
    });
  }

  write(bytes: Uint8Array): void {
    this.put(bytes, null);
  }

  /** Overwrites what is already written, and leaves the place where `write` appends as it is. */
  writeAt(bytes: Uint8Array, position: number): void {
    this.put(bytes, position);
  }

  commit(): void {
    this.whileOpen(() => {
      this.open = false;
      // On a network file system, this is where a full disk shows.
      closeSync(this.fd);
      if (this.pending !== undefined) renameSync(this.pending.temporary, this.pending.target);
      this.pending = undefined;
      process.off("exit", this.discardAtExit);
    });
  }

  /** Leaves any earlier file of this name as it was. It does nothing after `commit`, so it suits a `finally`. */
  discard(): void {
    const { open, pending } = this;
    this.open = false;
    this.pending = undefined;
    process.off("exit", this.discardAtExit);
    try {
      if (pending !== undefined) unlinkSync(pending.temporary);
      if (open) closeSync(this.fd);
    } catch {
      // Whatever led to discarding the file matters more than a failure to tidy up.
    }
  }

  private put(bytes: Uint8Array, position: number | null): void {
    this.whileOpen(() => {
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(this.fd, bytes, done, bytes.length - done, position === null ? null : position + done);
      }
    });
  }

  private whileOpen(action: () => void): void {
    if (!this.open) throw new ItraceError("CLOSED", `${this.path} is already closed`);
    try {
      attemptWrite(this.path, action);
    } catch (error) {
      this.discard();
      throw error;
    }
  }
}

/** Where a new file must go for a link to stay a link. A loop of links has already failed in `stat`. */
function followDanglingLinks(path: string): string {
  try {
    return followDanglingLinks(resolve(realpathSync(dirname(path)), readlinkSync(path)));
  } catch {
    return resolve(path);
  }
}

function setModeIfPossible(fd: number, mode: number): void {
  try {
    fchmodSync(fd, mode);
  } catch {
    // Some file systems have no modes. The file was created with no more rights than were asked for.
  }
}

function canSeek(fd: number): boolean {
  const stats = fstatSync(fd, { bigint: true });
  const sink = statSync("/dev/null", { bigint: true, throwIfNoEntry: false });
  return stats.isBlockDevice() || (stats.isCharacterDevice() && stats.rdev === sink?.rdev);
}
