import { createReadStream } from "node:fs";
import { unlessAborted } from "../../base/abort.js";
import type { FileSource } from "../../base/byte-source.js";
import { ItraceError, readFailure } from "../../base/errors.js";
import { TemporaryFile } from "../../base/files/temporary-file.js";
import { SIGNATURE_BYTES, signatureOf } from "../signature.js";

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

const FREE_BYTES = 256 * 2 ** 20;
const MAX_RATIO = 2000;

/** Keeps a small file from filling the disk. Real recordings expand by a few times to a few hundred. */
export function checkExpansion(input: FileSource, outputSize: number): void {
  if (outputSize > FREE_BYTES + MAX_RATIO * input.size) {
    throw new ItraceError("LIMIT", `${input.name} expands to more than ${MAX_RATIO} times its size`);
  }
}
