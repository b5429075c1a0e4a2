import { COMPRESSION_MAGIC_BYTES, compressionOf, decompressChunks } from "../../base/compression/decompress.js";
import { ItraceError, reasonOf } from "../../base/errors.js";

/** The same bytes or, if they are in gzip, zstd or xz, what those hold. */
export async function* unpacked(input: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const rest = input[Symbol.asyncIterator]();
  try {
    let head = Buffer.alloc(0);
    while (head.length < COMPRESSION_MAGIC_BYTES) {
      const { done, value } = await rest.next();
      if (done) break;
      head = Buffer.concat([head, value]);
    }
    const compression = compressionOf(head);
    const chunks = joined(head, rest);
    if (compression === undefined) return yield* chunks;
    try {
      yield* decompressChunks(compression, chunks, "the trace text", { mustBeWhole: true });
    } catch (cause) {
      if (cause instanceof ItraceError) throw cause;
      const problem = `the ${compression} data of the trace text is cut short or corrupt (${reasonOf(cause)})`;
      throw new ItraceError("CORRUPT", problem, { cause });
    }
  } finally {
    // Not awaited: it waits its turn behind a read that may never finish.
    rest.return?.().catch(() => {});
  }
}

async function* joined(head: Uint8Array, rest: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array> {
  yield head;
  for (let step = await rest.next(); !step.done; step = await rest.next()) yield step.value;
}
