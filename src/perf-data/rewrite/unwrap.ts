import { checkpoint } from "../../base/abort.js";
import { type FileSource, readBytes } from "../../base/byte-source.js";
import { type Compression, decompressChunks } from "../../base/compression/decompress.js";
import { ItraceError, reasonOf } from "../../base/errors.js";
import { addressSpaceError, lacksAddressSpace } from "../../base/wasm.js";
import type { Damage } from "../record.js";
import { checkExpansion, spool } from "./spool.js";

const CHUNK_BYTES = 64 * 1024;
/** With less, nothing tells what the contents are. */
const MAGIC_BYTES = 8;

/** Decompresses a whole file, as far as it is sound. */
export function unwrap(
  source: FileSource,
  compression: Compression,
  damage: Damage[],
  signal?: AbortSignal,
): Promise<FileSource> {
  const chunks = decompressChunks(compression, chunksOf(source), source.name);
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
      const message = `the ${compression} data is cut short or corrupt (${reasonOf(cause)})`;
      if (size < MAGIC_BYTES) throw new ItraceError("CORRUPT", `${source.name}: ${message}`, { cause });
      damage.push({ offset: size, message });
    }
    if (size < MAGIC_BYTES)
      throw new ItraceError("CORRUPT", `${source.name}: the ${compression} data is empty or cut short`);
  }
  // The signal is not passed on, so that nothing still reads `source` once this has settled.
  return spool(salvage(), source.name);
}

function* chunksOf(source: FileSource): Generator<Buffer> {
  for (let at = 0; at < source.size; at += CHUNK_BYTES) yield readBytes(source, at, CHUNK_BYTES);
}
