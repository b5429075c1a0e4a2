import { createReadStream } from "node:fs";
import { unlessAborted } from "../../abort.js";
import type { FileSource } from "../../byte-source.js";
import { ItraceError, readFailure } from "../../errors.js";
import { SIGNATURE_BYTES, signatureOf } from "../signature.js";
import { TemporaryFile } from "./temporary-file.js";

/** Saves a stream so that it can be read by position. What is no recording is refused at once, as it may never end. */
export function spool(stream: AsyncIterable<Uint8Array>, name: string, signal?: AbortSignal): Promise<FileSource> {
  return TemporaryFile.from(name, async (file) => {
    const chunks = stream[Symbol.asyncIterator]();
    let head = Buffer.alloc(0);
    try {
      for (;;) {
        const { done, value } = await unlessAborted(chunks.next(), signal);
        if (done) return;
        if (!(value instanceof Uint8Array)) throw new ItraceError("USAGE", `${name} must give bytes, not text`);
        if (head.length < SIGNATURE_BYTES) {
          head = Buffer.concat([head, value.subarray(0, SIGNATURE_BYTES)]);
          if (head.length >= SIGNATURE_BYTES) signatureOf(head, name);
        }
        file.write(value);
      }
    } catch (cause) {
      // Not awaited: it waits its turn behind a read that may never finish.
      chunks.return?.().catch(() => {});
      if (cause instanceof ItraceError) throw cause;
      throw readFailure(name, cause);
    }
  });
}

/** For a FIFO, a terminal or a device. */
export async function spoolPath(path: string, signal?: AbortSignal): Promise<FileSource> {
  const stream = createReadStream(path);
  try {
    return await spool(stream, path, signal);
  } finally {
    stream.destroy();
  }
}
