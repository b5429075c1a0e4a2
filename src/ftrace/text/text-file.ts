import { closeSync, fstatSync, openSync, read, readSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { ItraceError, readFailure, reading } from "../../base/errors.js";

const CHUNK_BYTES = 1 << 16;
const readAsync = promisify(read);

/** A file that stays open, so that no output can replace it, and is read from its start each time. */
export class TextFile implements AsyncIterable<Uint8Array> {
  readonly fd: number;
  private isOpen = true;

  constructor(private readonly path: string) {
    this.fd = reading(path, () => openSync(path, "r"));
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    try {
      const isSeekable = this.isOpen && fstatSync(this.fd).isFile();
      for (let position = 0; this.isOpen; ) {
        const { buffer, bytesRead } = await readAsync(
          this.fd,
          Buffer.alloc(CHUNK_BYTES),
          0,
          CHUNK_BYTES,
          isSeekable ? position : null,
        );
        if (bytesRead === 0) return;
        position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    } catch (cause) {
      throw readFailure(this.path, cause);
    }
    throw new ItraceError("CLOSED", "the trace is closed");
  }

  close(): void {
    if (this.isOpen) closeSync(this.fd);
    this.isOpen = false;
  }
}

/** A perf.data has a zero byte in its first 16, and a compressed one is not text either. */
export function isTextFile(path: string): boolean {
  const head = Buffer.alloc(64);
  try {
    if (!statSync(path).isFile()) return false;
    const fd = openSync(path, "r");
    const text = head.toString("latin1", 0, readSync(fd, head));
    closeSync(fd);
    return /^(?:\xff\xfe|\xfe\xff|(?!PERFILE|2ELIFREP)(?:\xef\xbb\xbf)?[\t\n\r -~]{16})/.test(text);
  } catch {
    // Opening it as a recording says what is wrong.
    return false;
  }
}
