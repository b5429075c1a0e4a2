import { closeSync, fstatSync, openSync, read, type Stats, statSync } from "node:fs";
import { promisify } from "node:util";
import { changeFailure, ItraceError, readFailure, reading } from "../../base/errors.js";
import { looksLikeText } from "../../base/text-lines.js";
import { unpacked } from "./packed-text.js";

const CHUNK_BYTES = 1 << 16;
/** A perf.data has a zero byte among these. */
const MIN_TEXT_BYTES = 16;
const HEAD_BYTES = 1024;
const readAsync = promisify(read);

/** A file that stays open, so that no output can replace it, and is read from its start each time. */
export class TextFile implements AsyncIterable<Uint8Array> {
  readonly fd: number;
  private readonly opened: Stats;
  private isOpen = true;

  constructor(private readonly path: string) {
    this.fd = reading(path, () => openSync(path, "r"));
    this.opened = fstatSync(this.fd);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    try {
      const isSeekable = this.opened.isFile();
      for (let position = 0; this.isOpen; ) {
        const { buffer, bytesRead } = await readAsync(
          this.fd,
          Buffer.alloc(CHUNK_BYTES),
          0,
          CHUNK_BYTES,
          isSeekable ? position : null,
        );
        if (isSeekable && this.isOpen && this.wasOverwritten()) throw changeFailure(this.path);
        if (bytesRead === 0) return;
        position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    } catch (cause) {
      throw cause instanceof ItraceError ? cause : readFailure(this.path, cause);
    }
    throw new ItraceError("CLOSED", "the trace is closed");
  }

  close(): void {
    if (this.isOpen) closeSync(this.fd);
    this.isOpen = false;
  }

  /** A file that a tracer is still adding to can be read as far as it goes. */
  private wasOverwritten(): boolean {
    const { size, mtimeMs } = fstatSync(this.fd);
    return mtimeMs !== this.opened.mtimeMs && size <= this.opened.size;
  }
}

/** Whether a path is that of a regular file of text, compressed or not. */
export async function holdsText(path: string): Promise<boolean> {
  let file: TextFile | undefined;
  try {
    if (!statSync(path).isFile()) return false;
    file = new TextFile(path);
    for await (const head of unpacked(file))
      return head.length >= MIN_TEXT_BYTES && looksLikeText(head.subarray(0, HEAD_BYTES));
    return false;
  } catch {
    // Opening it as a recording says what is wrong.
    return false;
  } finally {
    file?.close();
  }
}
