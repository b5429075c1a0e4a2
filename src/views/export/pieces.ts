import type { Sink } from "../../base/files/destination.js";

/** Small enough to stay in the processor's cache. */
const PIECE_BYTES = 1 << 18;

/** Gathers many short runs of bytes into few large pieces. */
export class Pieces {
  private buffer = Buffer.allocUnsafe(2 * PIECE_BYTES);
  private length = 0;

  get isFull(): boolean {
    return this.length >= PIECE_BYTES;
  }

  add(bytes: ArrayLike<number>): void {
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  addText(text: string): void {
    this.reserve(3 * text.length);
    this.length += this.buffer.write(text, this.length);
  }

  /** Valid until more is added. */
  take(): Uint8Array {
    const { length } = this;
    this.length = 0;
    return this.buffer.subarray(0, length);
  }

  private reserve(size: number): void {
    if (this.length + size > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * (this.length + size));
  }
}

export async function writeTexts(sink: Sink, texts: Iterable<string>): Promise<void> {
  const pieces = new Pieces();
  for (const text of texts) {
    pieces.addText(text);
    if (pieces.isFull) await sink.write(pieces.take());
  }
  await sink.write(pieces.take());
}
