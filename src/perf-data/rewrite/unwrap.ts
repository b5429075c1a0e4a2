import { createRequire } from "node:module";
import { pipeline, Readable } from "node:stream";
import { constants, createGunzip } from "node:zlib";
import { checkpoint } from "../../abort.js";
import { addressSpaceError, lacksAddressSpace } from "../../address-space.js";
import { type FileSource, readBytes } from "../../byte-source.js";
import { ItraceError, reasonOf } from "../../errors.js";
import type { Damage } from "../record.js";
import type { Wrapper } from "../signature.js";
import { checkExpansion } from "./expansion-limit.js";
import { spool } from "./spool.js";
import { ZstdStream } from "./zstd.js";

const CHUNK_BYTES = 64 * 1024;
/** With less, nothing tells what the contents are. */
const MAGIC_BYTES = 8;

/** Decompresses a whole file, as far as it is sound. */
export function unwrap(
  source: FileSource,
  wrapper: Wrapper,
  damage: Damage[],
  signal?: AbortSignal,
): Promise<FileSource> {
  const chunks = DECOMPRESSORS[wrapper](source);
  async function* salvage(): AsyncGenerator<Uint8Array> {
    let size = 0;
    try {
      for await (const chunk of chunks) {
        size += chunk.length;
        checkExpansion(source, size);
        await checkpoint(signal);
        yield chunk;
      }
    } catch (cause) {
      if (cause instanceof ItraceError) throw cause;
      if (lacksAddressSpace(cause)) throw addressSpaceError(`unpacking ${source.name}`, cause);
      const message = `the ${wrapper} data is cut short or corrupt (${reasonOf(cause)})`;
      if (size < MAGIC_BYTES) throw new ItraceError("CORRUPT", `${source.name}: ${message}`, { cause });
      damage.push({ offset: size, message });
    }
    if (size < MAGIC_BYTES)
      throw new ItraceError("CORRUPT", `${source.name}: the ${wrapper} data is empty or cut short`);
  }
  // The signal is not passed on, so that nothing still reads `source` once this has settled.
  return spool(salvage(), source.name);
}

function* chunksOf(source: FileSource): Generator<Buffer> {
  for (let at = 0; at < source.size; at += CHUNK_BYTES) yield readBytes(source, at, CHUNK_BYTES);
}

const DECOMPRESSORS: Record<Wrapper, (source: FileSource) => AsyncIterable<Uint8Array>> = {
  gzip(source) {
    // Flushing in place of finishing hands over all that a cut file has. The cut then shows in the recording itself.
    const gunzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: CHUNK_BYTES });
    return pipeline(Readable.from(chunksOf(source)), gunzip, () => {});
  },

  async *zstd(source) {
    const stream = new ZstdStream(source.name);
    for (const chunk of chunksOf(source)) yield* stream.push(chunk);
  },

  xz(source) {
    // The package calls `require` itself, which works only if it stays out of the bundle.
    const { XzReadableStream }: typeof import("xz-decompress") = createRequire(import.meta.url)("xz-decompress");
    return new XzReadableStream(Readable.toWeb(Readable.from(chunksOf(source))) as ReadableStream<Uint8Array>);
  },
};
