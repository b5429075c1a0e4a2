import { fstatSync, readSync } from "node:fs";
import { changeFailure, readFailure } from "./errors.js";

/** Bytes that are read by position, so that no file is ever held whole. */
export interface ByteSource {
  readonly size: number;
  /** Fills `into` from `position` and returns the count, which is short only at the end. */
  read(into: Uint8Array, position: number): number;
}

/** An open file as plain data. Descriptors belong to the process, so a worker can read it too. */
export interface OpenFile {
  readonly fd: number;
  readonly size: number;
  readonly name: string;
  /** Its `mtimeMs` when it was opened. With that, reading fails once something else has written to it. */
  readonly modifiedAt?: number | undefined;
}

export class FileSource implements ByteSource {
  constructor(
    readonly fd: number,
    readonly size: number,
    readonly name: string,
    private readonly modifiedAt?: number,
  ) {}

  static of({ fd, size, name, modifiedAt }: OpenFile): FileSource {
    return new FileSource(fd, size, name, modifiedAt);
  }

  get file(): OpenFile {
    return { fd: this.fd, size: this.size, name: this.name, modifiedAt: this.modifiedAt };
  }

  read(into: Uint8Array, position: number): number {
    const wanted = position < 0 ? 0 : Math.min(into.length, this.size - position);
    let done = 0;
    try {
      while (done < wanted) {
        const count = readSync(this.fd, into, done, wanted - done, position + done);
        if (count === 0) break;
        done += count;
      }
    } catch (cause) {
      throw readFailure(this.name, cause);
    }
    // Checked after the read, so that no byte of a newer content is ever returned.
    if (done < wanted || this.wasWritten()) throw changeFailure(this.name);
    return done;
  }

  private wasWritten(): boolean {
    return this.modifiedAt !== undefined && fstatSync(this.fd).mtimeMs !== this.modifiedAt;
  }
}

export function memorySource(bytes: Uint8Array): ByteSource {
  return {
    size: bytes.length,
    read(into, position) {
      const part = position < 0 ? bytes.subarray(0, 0) : bytes.subarray(position, position + into.length);
      into.set(part);
      return part.length;
    },
  };
}

/** Reads up to `length` bytes. A length field of a damaged file can never allocate more than the file holds. */
export function readBytes(source: ByteSource, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(Math.max(0, Math.min(length, source.size - position)));
  return bytes.subarray(0, source.read(bytes, position));
}
