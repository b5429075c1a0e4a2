import { pipeline, Readable } from "node:stream";
import { constants, createGunzip, gunzipSync } from "node:zlib";
import { loadPackage } from "../packages.js";
import { decompressXz } from "./xz.js";
import { ZstdStream } from "./zstd.js";

export type Compression = "gzip" | "zstd" | "xz";

export const COMPRESSION_MAGIC_BYTES = 6;

const MAGICS: [Compression, string][] = [
  ["gzip", "\x1f\x8b\x08"],
  ["zstd", "\x28\xb5\x2f\xfd"],
  // pzstd starts with a frame that is to be skipped.
  ["zstd", "\x50\x2a\x4d\x18"],
  ["xz", "\xfd7zXZ\0"],
];

/** Tells how a file is compressed, if it is, by its first bytes. */
export function compressionOf(head: Buffer): Compression | undefined {
  const start = head.toString("latin1", 0, COMPRESSION_MAGIC_BYTES);
  return MAGICS.find(([, magic]) => start.startsWith(magic))?.[0];
}

/** Unpacks bytes that are all at hand. Throws if they are damaged or cut short, or expand past `maxSize`. */
export function decompress(compression: Compression, packed: Buffer, maxSize: number): Buffer {
  if (compression === "gzip") return gunzipSync(packed, { maxOutputLength: maxSize });
  return compression === "xz" ? decompressXz(packed, maxSize) : decompressZstd(packed, maxSize);
}

/**
 * Unpacks a file of any size, as far as it is sound. The caller bounds how much it takes. A cut in gzip or zstd is an
 * error only with `mustBeWhole`.
 */
export async function* decompressChunks(
  compression: Compression,
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  name: string,
  { mustBeWhole = false } = {},
): AsyncGenerator<Uint8Array> {
  if (compression === "gzip") {
    // Flushing in place of finishing hands over all that a cut file has.
    const finishFlush = mustBeWhole ? constants.Z_FINISH : constants.Z_SYNC_FLUSH;
    const gunzip = createGunzip({ finishFlush, chunkSize: 64 * 1024 });
    yield* pipeline(Readable.from(chunks), gunzip, () => {});
  } else if (compression === "xz") {
    const { XzReadableStream } = loadPackage<typeof import("xz-decompress")>("xz-decompress");
    yield* new XzReadableStream(Readable.toWeb(Readable.from(chunks)) as ReadableStream<Uint8Array>);
  } else {
    const stream = new ZstdStream(name);
    for await (const chunk of chunks) yield* stream.push(Buffer.from(chunk));
    if (mustBeWhole && !stream.isComplete) throw new Error("unexpected end of file");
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
