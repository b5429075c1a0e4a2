import type { Site } from "../../../decoder/sites.js";
import type { SampleBatch } from "../../../synth/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { type Piece, type PiecePool, SitePieces } from "./pieces.js";

/** Writes one stretch of a sample's line. */
export type Part = (batch: SampleBatch, sample: number, out: ChunkWriter) => void;

const SPACE = 0x20;

/** A part that depends on one of the sample's addresses alone. */
export function sitePart(pool: PiecePool, column: "ip" | "addr", textOf: (site: Site) => string): Part {
  const pieces = new SitePieces(pool, textOf);
  return (batch, sample, out) => pool.write(pieces.of(batch[column][sample]), out);
}

/** Makes the text for each value only once. */
export function remembering(pool: PiecePool, textOf: (value: number) => string): (value: number) => Piece {
  const pieces = new Map<number, Piece>();
  return (value) => {
    let piece = pieces.get(value);
    if (piece === undefined) {
      piece = pool.add(textOf(value));
      pieces.set(value, piece);
    }
    return piece;
  };
}

/** For short ASCII text, which is not worth a call of the encoder. */
export function writeAscii(text: string, out: ChunkWriter): void {
  out.reserve(text.length + 1);
  for (let at = 0; at < text.length; at++) out.bytes[out.at++] = text.charCodeAt(at);
}

export function writeSpaces(count: number, out: ChunkWriter): void {
  out.reserve(count + 1);
  out.bytes.fill(SPACE, out.at, out.at + count);
  out.at += count;
}
