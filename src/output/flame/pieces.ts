import type { Sink } from "../destination.js";

const PIECE_LENGTH = 1 << 18;

/** Writes many short texts in few large pieces. */
export async function writeTexts(sink: Sink, texts: Iterable<string>): Promise<void> {
  let piece = "";
  for (const text of texts) {
    piece += text;
    if (piece.length < PIECE_LENGTH) continue;
    await sink.write(Buffer.from(piece));
    piece = "";
  }
  await sink.write(Buffer.from(piece));
}
