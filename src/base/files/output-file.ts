import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  openSync,
  renameSync,
  type Stats,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { ItraceError } from "../errors.js";
import { descriptorAt, followLinks } from "./descriptors.js";
import { attemptWrite, type Input, refuseInputsAt } from "./inputs.js";
import { type SharedFile, sharedFileOf } from "./shared-file.js";
import { addUnfinished, forgetUnfinished } from "./unfinished.js";

export interface OutputFileOptions {
  /** Such as 0o600. Without it, a file that is replaced keeps its mode and a new one follows the umask. */
  mode?: number;
}

/** A file that is written under a temporary name, and then takes the place of `target`. */
interface Replacement {
  readonly temporary: string;
  readonly target: string;
  readonly mode: number | undefined;
}

/**
 * A file that appears under its name only when it is complete. Until its first bytes come, nothing is on the disk that
 * a sudden death could leave behind. A device, a FIFO or another process's descriptor is written straight through.
 */
export class OutputFile {
  /** Whether `writeAt` works. It does not for a FIFO or a terminal. */
  readonly seekable: boolean;
  private isOpen = true;
  private fd: number | undefined;

  private constructor(
    private readonly path: string,
    private replacement?: Replacement,
  ) {
    this.seekable = replacement !== undefined || canSeek(this.descriptor());
  }

  /** None of `inputs` may be replaced. */
  static create(path: string, inputs: readonly Input[], options: OutputFileOptions = {}): OutputFile {
    refuseInputsAt(path, inputs);
    return attemptWrite(path, () => {
      const existing = statSync(path, { throwIfNoEntry: false });
      // A name that ends in a slash goes this way too, for the system to refuse.
      if (existing === undefined ? path.endsWith("/") : !existing.isFile() || descriptorAt(path))
        return new OutputFile(path);
      const target = followLinks(path);
      requireWritable(target, existing);
      const unique = `${process.pid}-${Math.random().toString(36).slice(2, 10)}`;
      const temporary = join(dirname(target), `.${basename(target).slice(0, 48)}.${unique}.tmp`);
      return new OutputFile(path, { temporary, target, mode: options.mode ?? (existing && existing.mode & 0o777) });
    });
  }

  write(bytes: Uint8Array): void {
    this.put(bytes, null);
  }

  /** Overwrites what is already written, and leaves the place where `write` appends as it is. */
  writeAt(bytes: Uint8Array, position: number): void {
    this.put(bytes, position);
  }

  share(): SharedFile | undefined {
    return attemptWrite(this.path, () => sharedFileOf(this.descriptor()));
  }

  commit(): void {
    this.whileOpen((fd) => {
      this.isOpen = false;
      // On a network file system, this is where a full disk shows.
      closeSync(fd);
      if (this.replacement === undefined) return;
      renameSync(this.replacement.temporary, this.replacement.target);
      forgetUnfinished(this.replacement.temporary);
      this.replacement = undefined;
    });
  }

  /** Leaves any earlier file of this name as it was. It does nothing after `commit`, so it suits a `finally`. */
  discard(): void {
    const { isOpen, fd, replacement } = this;
    this.isOpen = false;
    this.replacement = undefined;
    if (replacement !== undefined) forgetUnfinished(replacement.temporary);
    if (fd === undefined) return;
    try {
      if (replacement !== undefined) unlinkSync(replacement.temporary);
      if (isOpen) closeSync(fd);
    } catch {
      // Whatever led to discarding the file matters more than a failure to tidy up.
    }
  }

  private descriptor(): number {
    this.fd ??= this.replacement ? openTemporary(this.replacement) : openInPlace(this.path);
    return this.fd;
  }

  private put(bytes: Uint8Array, position: number | null): void {
    this.whileOpen((fd) => {
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(fd, bytes, done, bytes.length - done, position === null ? null : position + done);
      }
    });
  }

  private whileOpen(action: (fd: number) => void): void {
    if (!this.isOpen) throw new ItraceError("CLOSED", `${this.path} is already closed`);
    try {
      attemptWrite(this.path, () => action(this.descriptor()));
    } catch (error) {
      this.discard();
      throw error;
    }
  }
}

/** Renaming needs the right to write in the folder, and would get round the protection of the file itself. */
function requireWritable(target: string, existing: Stats | undefined): void {
  // The mode counts even for root, whom the system lets write anywhere.
  if (existing && !(existing.mode & 0o222)) throw new Error("it is read-only");
  if (existing) accessSync(target, constants.W_OK);
  accessSync(dirname(target), constants.W_OK);
}

function openTemporary({ temporary, mode }: Replacement): number {
  addUnfinished(temporary);
  const fd = openSync(temporary, "wx", mode ?? 0o666);
  if (mode !== undefined) setModeIfPossible(fd, mode);
  return fd;
}

/** A regular file comes here only as a descriptor of another process, which keeps what it has written. */
function openInPlace(path: string): number {
  return openSync(path, statSync(path, { throwIfNoEntry: false })?.isFile() ? "a" : "w");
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
