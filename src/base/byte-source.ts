import { readSync } from "node:fs";
import { ItraceError, readFailure } from "./errors.js";

/** Bytes that are read by position, so that no file is ever held whole. */
export interface ByteSource {
  readonly size: number;
  /** Fills `into` from `position` and returns the count, which is short only at the end. */
  read(into: Uint8Array, position: number): number;
}

/** An open file. Descriptors belong to the process, so a worker can make its own from the same three values. */
export class FileSource implements ByteSource {
  constructor(
    readonly fd: number,
    readonly size: number,
    readonly name: string,
  ) {}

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
    if (done < wanted) throw new ItraceError("READ_FAILED", `${this.name} became shorter while it was being read`);
    return done;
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
