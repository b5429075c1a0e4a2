import { closeSync, constants, fstatSync, openSync, type Stats, statSync } from "node:fs";
import { type ByteSource, FileSource } from "../../base/byte-source.js";
import { ItraceError, reasonOf } from "../../base/errors.js";

/** Descriptors belong to the process, and each worker thread has a pool. */
const MAX_OPEN_FILES = 16;

/** Reads any number of regular files through a few descriptors, and notices a file that changes while it is in use. */
export class FilePool {
  /** The most recently used comes last. */
  private readonly descriptors = new Map<ByteSource, number>();
  private isClosed = false;

  /** Undefined if nothing is at the path. Throws if something is there but is not a readable regular file. */
  open(path: string): ByteSource | undefined {
    const identity = statIfPresent(path);
    if (!identity) return undefined;
    // Merely opening a device can block or have effects.
    if (!identity.isFile()) throw new ItraceError("READ_FAILED", "not a regular file");
    const file: ByteSource = {
      size: identity.size,
      read: (into, position) => this.read(file, path, identity, into, position),
    };
    this.descriptorOf(file, path, identity);
    return file;
  }

  close(): void {
    this.isClosed = true;
    for (const file of this.descriptors.keys()) this.release(file);
  }

  private read(file: ByteSource, path: string, identity: Stats, into: Uint8Array, position: number): number {
    const fd = this.descriptorOf(file, path, identity);
    const count = new FileSource(fd, file.size, path).read(into, position);
    // Checked after the read, so that no byte of a newer content is ever returned.
    assertUnchanged(path, identity, fstatSync(fd));
    return count;
  }

  private descriptorOf(file: ByteSource, path: string, identity: Stats): number {
    if (this.isClosed) throw new ItraceError("CLOSED", `${path} was read after the recording was closed`);
    const fd = this.descriptors.get(file) ?? openUnchanged(path, identity);
    this.descriptors.delete(file);
    this.descriptors.set(file, fd);
    if (this.descriptors.size > MAX_OPEN_FILES) {
      const [oldest] = this.descriptors.keys();
      this.release(oldest);
    }
    return fd;
  }

  private release(file: ByteSource): void {
    const fd = this.descriptors.get(file);
    if (fd !== undefined) closeSync(fd);
    this.descriptors.delete(file);
  }
}

export function assertUnchangedSince(path: string, time = Number.POSITIVE_INFINITY): void {
  const changedAt = regularFileChangeTime(path);
  // A time in the future comes from a file server with another clock, and says nothing.
  if (changedAt > time && changedAt <= Date.now())
    throw new ItraceError("READ_FAILED", `${path} changed after the recording was opened`);
}

function regularFileChangeTime(path: string): number {
  try {
    const status = statSync(path);
    return status.isFile() ? Math.floor(status.ctimeMs) : 0;
  } catch {
    return 0;
  }
}

function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw new ItraceError("READ_FAILED", reasonOf(cause), { cause });
  }
}

function openUnchanged(path: string, identity: Stats): number {
  try {
    assertUnchanged(path, identity, statSync(path));
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  } catch (cause) {
    if (cause instanceof ItraceError) throw cause;
    throw new ItraceError("READ_FAILED", `cannot open ${path}: ${reasonOf(cause)}`, { cause });
  }
}

function assertUnchanged(path: string, before: Stats, now: Stats): void {
  if (now.dev !== before.dev || now.ino !== before.ino || now.size !== before.size || now.mtimeMs !== before.mtimeMs) {
    throw new ItraceError("READ_FAILED", `${path} changed while it was being read`);
  }
}
