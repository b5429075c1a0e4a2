import type { Sink } from "../base/files/destination.js";

/** Small enough to stay in the processor's cache. */
const FULL_BYTES = 1 << 18;

/** Gathers many short runs of bytes into few large writes. */
export class WriteBuffer {
  private buffer = Buffer.allocUnsafe(2 * FULL_BYTES);
  private length = 0;

  get isFull(): boolean {
    return this.length >= FULL_BYTES;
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
  const buffer = new WriteBuffer();
  for (const text of texts) {
    buffer.addText(text);
    if (buffer.isFull) await sink.write(buffer.take());
  }
  await sink.write(buffer.take());
}
