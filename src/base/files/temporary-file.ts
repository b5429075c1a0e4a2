import { closeSync, openSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FileSource } from "../byte-source.js";
import { ItraceError, reasonOf } from "../errors.js";

const BUFFER_BYTES = 256 * 1024;

/**
 * A file that is appended to and then read. It has no name, so it goes with its descriptor however the process ends.
 */
export class TemporaryFile {
  private readonly fd: number;
  private readonly buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  private buffered = 0;
  private written = 0;

  private constructor(private readonly name: string) {
    const path = join(tmpdir(), `itrace-${crypto.randomUUID()}`);
    this.fd = this.guard(() => openSync(path, "wx+", 0o600));
    this.guard(() => unlinkSync(path));
  }

  /** Makes a file with what `fill` writes. `name` is the input's, for messages. */
  static async from(name: string, fill: (file: TemporaryFile) => Promise<void>): Promise<FileSource> {
    const file = new TemporaryFile(name);
    try {
      await fill(file);
      file.flush();
      return new FileSource(file.fd, file.size, name);
    } catch (error) {
      closeSync(file.fd);
      throw error;
    }
  }

  get size(): number {
    return this.written + this.buffered;
  }

  write(bytes: Uint8Array): void {
    if (this.buffered + bytes.length > BUFFER_BYTES) this.flush();
    if (bytes.length > BUFFER_BYTES) this.writeThrough(bytes);
    else {
      this.buffer.set(bytes, this.buffered);
      this.buffered += bytes.length;
    }
  }

  /** Appends zeros, as a hole that takes no room. */
  skip(count: number): void {
    this.flush();
    if (count === 0) return;
    this.written += count - 1;
    this.write(new Uint8Array(1));
  }

  private flush(): void {
    this.writeThrough(this.buffer.subarray(0, this.buffered));
    this.buffered = 0;
  }

  private writeThrough(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      done += this.guard(() => writeSync(this.fd, bytes, done, bytes.length - done, this.written + done));
    }
    this.written += bytes.length;
  }

  private guard<T>(action: () => T): T {
    try {
      return action();
    } catch (cause) {
      const problem = `cannot write a working copy of ${this.name} in ${tmpdir()}: ${reasonOf(cause)}`;
      throw new ItraceError("WRITE_FAILED", `${problem} (TMPDIR chooses the folder)`, { cause });
    }
  }
}
