import { closeSync, constants, fstatSync, openSync, type Stats, statSync } from "node:fs";
import { type ByteSource, FileSource } from "../../base/byte-source.js";
import {
  changeFailure,
  ItraceError,
  lacksDescriptors,
  readFailure,
  reasonOf,
  systemCodeOf,
  unlessDamaged,
} from "../../base/errors.js";
import { ElfFile } from "../elf/elf-file.js";

/** Descriptors belong to the process, and each worker thread has a pool. */
const MAX_OPEN_FILES = 16;

interface PooledFile {
  readonly path: string;
  status: Stats;
  /** Tells a copy that has taken its place from another file. */
  buildId?: string | undefined;
}

/** Reads any number of regular files through a few descriptors, and notices a file that changes while it is in use. */
export class FilePool {
  /** The most recently used comes last. */
  private readonly opened = new Map<PooledFile, FileSource>();
  private isClosed = false;

  /** Undefined if nothing is at the path. Throws if something is there but is not a readable regular file. */
  open(path: string): ByteSource | undefined {
    const status = statIfPresent(path);
    if (!status) return undefined;
    // Merely opening a device can block or have effects.
    if (!status.isFile()) throw new ItraceError("READ_FAILED", "not a regular file");
    const file: PooledFile = { path, status };
    file.buildId = ElfFile.open(this.sourceOf(file))?.buildId();
    return { size: status.size, read: (into, position) => this.sourceOf(file).read(into, position) };
  }

  close(): void {
    this.isClosed = true;
    while (this.opened.size > 0) this.closeOldest();
  }

  private sourceOf(file: PooledFile): FileSource {
    if (this.isClosed) throw new ItraceError("CLOSED", `${file.path} was read after the recording was closed`);
    const source = this.opened.get(file) ?? this.reopen(file);
    this.opened.delete(file);
    this.opened.set(file, source);
    if (this.opened.size > MAX_OPEN_FILES) this.closeOldest();
    return source;
  }

  private reopen(file: PooledFile): FileSource {
    const fd = this.openRegular(file.path);
    try {
      const status = fstatSync(fd);
      const source = new FileSource(fd, status.size, file.path, status.mtimeMs);
      if (!isUntouched(file.status, status) && !isCopyOf(file, source)) throw changeFailure(file.path);
      file.status = status;
      return source;
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }

  /** Where descriptors are scarce, it makes do with fewer. */
  private openRegular(path: string): number {
    if (!statIfPresent(path)?.isFile()) throw changeFailure(path);
    try {
      return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    } catch (cause) {
      if (!lacksDescriptors(cause) || this.opened.size === 0) throw readFailure(path, cause);
      this.closeOldest();
      return this.openRegular(path);
    }
  }

  private closeOldest(): void {
    const [[file, { fd }]] = this.opened;
    closeSync(fd);
    this.opened.delete(file);
  }
}

export function assertUnchangedSince(path: string, time = Number.POSITIVE_INFINITY): void {
  const status = unlessDamaged(() => statIfPresent(path));
  const changedAt = status?.isFile() ? Math.floor(status.ctimeMs) : 0;
  // A time in the future comes from a file server with another clock, and says nothing.
  if (changedAt > time && changedAt <= Date.now())
    throw new ItraceError("READ_FAILED", `${path} changed after the recording was opened`);
}

function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (cause) {
    if (systemCodeOf(cause) === "ENOTDIR") return undefined;
    throw new ItraceError("READ_FAILED", reasonOf(cause), { cause });
  }
}

function isUntouched(before: Stats, now: Stats): boolean {
  return now.dev === before.dev && now.ino === before.ino && now.size === before.size && now.mtimeMs === before.mtimeMs;
}

/** Stripping keeps the build id, but moves the tables that have yet to be read, and changes the size. */
function isCopyOf({ status, buildId }: PooledFile, source: ByteSource): boolean {
  return buildId !== undefined && source.size === status.size && ElfFile.open(source)?.buildId() === buildId;
}
