import { createRequire } from "node:module";
import { pipeline, Readable } from "node:stream";
import { constants, createGunzip, gunzipSync } from "node:zlib";
import { decompressXz } from "./xz.js";
import { ZstdStream } from "./zstd.js";

export type Compression = "gzip" | "zstd" | "xz";

/** Unpacks bytes that are all at hand. Throws if they are damaged or cut short, or expand past `maxSize`. */
export function decompress(compression: Compression, packed: Buffer, maxSize: number): Buffer {
  if (compression === "gzip") return gunzipSync(packed, { maxOutputLength: maxSize });
  return compression === "xz" ? decompressXz(packed, maxSize) : decompressZstd(packed, maxSize);
}

/** Unpacks a file of any size, as far as it is sound. The caller bounds how much it takes. */
export async function* decompressChunks(
  compression: Compression,
  chunks: Iterable<Buffer>,
  name: string,
): AsyncGenerator<Uint8Array> {
  if (compression === "gzip") {
    // Flushing in place of finishing hands over all that a cut file has.
    const gunzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 64 * 1024 });
    yield* pipeline(Readable.from(chunks), gunzip, () => {});
  } else if (compression === "xz") {
    const { XzReadableStream }: typeof import("xz-decompress") = createRequire(import.meta.url)("xz-decompress");
    yield* new XzReadableStream(Readable.toWeb(Readable.from(chunks)) as ReadableStream<Uint8Array>);
  } else {
    const stream = new ZstdStream(name);
    for (const chunk of chunks) yield* stream.push(chunk);
  }
}

function decompressZstd(packed: Buffer, maxSize: number): Buffer {
  const stream = new ZstdStream("it");
  const blocks: Uint8Array[] = [];
  let size = 0;
  for (const block of stream.push(packed)) {
    size += block.length;
    if (size > maxSize) throw new Error(`the zstd data expands to more than ${maxSize} bytes`);
    blocks.push(block);
  }
  if (!stream.isComplete) throw new Error("the zstd data is cut short");
  return Buffer.concat(blocks);
}
