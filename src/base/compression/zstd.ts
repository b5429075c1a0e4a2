import { Decompress } from "fzstd";
import { ItraceError } from "../errors.js";

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const MAX_BLOCK_BYTES = 128 * 1024;
const BLOCK_HEADER_BYTES = 3;
const RUN_LENGTH_BLOCK = 1;
/** What the zstd command itself accepts without being told otherwise. */
const MAX_WINDOW_BYTES = 1 << 27;
/** fzstd waits for 18 bytes before it starts on a frame. These are empty blocks, which change nothing else. */
const PRIMER = new Uint8Array(4 * BLOCK_HEADER_BYTES);
/** fzstd moves its whole window after each block. Tiny blocks in a huge window would keep it busy for hours. */
const FREE_MOVED_BYTES = 2 ** 34;
const MOVED_BYTES_PER_OUTPUT_BYTE = 8192;

/** A parser asks for a count of bytes, and is resumed with them. */
type Parser = Generator<number, void, Buffer>;

export function startsZstdFrame(bytes: Buffer): boolean {
  return bytes.length >= 4 && bytes.readUInt32LE(0) === FRAME_MAGIC;
}

/**
 * Decompresses a stream that is cut into pieces anywhere and need never end, as perf's is. It follows the framing
 * itself and gives fzstd one block at a time, so that no header decides how much is allocated. Corrupt data throws a
 * plain error, and a limit throws an ItraceError.
 */
export class ZstdStream {
  private readonly piece = Buffer.allocUnsafeSlow(MAX_BLOCK_BYTES);
  private readonly block = Buffer.allocUnsafeSlow(BLOCK_HEADER_BYTES + MAX_BLOCK_BYTES);
  private readonly output: Uint8Array[] = [];
  private readonly parser = this.frames();
  private wanted = this.parser.next().value ?? 0;
  private filled = 0;
  private isInFrame = false;
  private moveAllowance = FREE_MOVED_BYTES;

  constructor(private readonly name: string) {}

  /** Whether the bytes so far end where a frame does. */
  get isComplete(): boolean {
    return !this.isInFrame && this.filled === 0;
  }

  /** Gives each block that `bytes` completes. */
  *push(bytes: Buffer): Generator<Uint8Array> {
    for (let at = 0; ; ) {
      const count = bytes.copy(this.piece, this.filled, at, Math.min(bytes.length, at + this.wanted - this.filled));
      at += count;
      this.filled += count;
      if (this.filled < this.wanted) return;
      this.filled = 0;
      this.wanted = this.parser.next(this.piece.subarray(0, this.wanted)).value ?? 0;
      yield* this.output.splice(0);
    }
  }

  private *frames(): Parser {
    for (;;) {
      const magic = (yield 4).readUInt32LE(0);
      this.isInFrame = true;
      if (magic === FRAME_MAGIC) yield* this.frame();
      else if ((magic & ~0xf) === SKIPPABLE_MAGIC) {
        for (let left = (yield 4).readUInt32LE(0); left > 0; left -= MAX_BLOCK_BYTES) {
          yield Math.min(left, MAX_BLOCK_BYTES);
        }
      } else throw new Error("no zstd frame starts here");
      this.isInFrame = false;
    }
  }

  private *frame(): Parser {
    const descriptor = (yield 1)[0];
    const singleSegment = (descriptor & 0x20) !== 0;
    const contentSizeBytes = [singleSegment ? 1 : 0, 2, 4, 8][descriptor >> 6];
    const dictionaryBytes = [0, 1, 2, 4][descriptor & 3];
    const fields = yield (singleSegment ? 0 : 1) + dictionaryBytes + contentSizeBytes;
    const window = singleSegment ? contentSize(fields.subarray(dictionaryBytes)) : windowSize(fields[0]);
    if (window > MAX_WINDOW_BYTES) this.refuse(`a zstd window of more than ${MAX_WINDOW_BYTES >> 20} MiB`);
    const decoder = new Decompress((block) => {
      this.moveAllowance += block.length * MOVED_BYTES_PER_OUTPUT_BYTE;
      if (block.length > 0) this.output.push(block);
    });
    decoder.push(Buffer.concat([Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, descriptor), fields, PRIMER]));
    yield* this.blocks(decoder, window);
    const hasChecksum = (descriptor & 4) !== 0;
    if (hasChecksum) yield 4;
  }

  private *blocks(decoder: Decompress, window: number): Parser {
    for (let last = false; !last; ) {
      const header = (yield BLOCK_HEADER_BYTES).readUIntLE(0, BLOCK_HEADER_BYTES);
      last = (header & 1) !== 0;
      if (header >> 3 > MAX_BLOCK_BYTES) throw new Error("a zstd block is too large");
      const body = yield ((header >> 1) & 3) === RUN_LENGTH_BLOCK ? 1 : header >> 3;
      this.block.writeUIntLE(header, 0, BLOCK_HEADER_BYTES);
      decoder.push(this.block.subarray(0, BLOCK_HEADER_BYTES + body.copy(this.block, BLOCK_HEADER_BYTES)));
      this.moveAllowance -= window;
      if (this.moveAllowance < 0) this.refuse("too many small zstd blocks for the size of their window");
    }
  }

  private refuse(what: string): never {
    throw new ItraceError("LIMIT", `${this.name} has ${what}`);
  }
}

function windowSize(descriptor: number): number {
  return 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
}

function contentSize(field: Buffer): number {
  return field.reduceRight((size, byte) => size * 256 + byte, 0) + (field.length === 2 ? 256 : 0);
}
