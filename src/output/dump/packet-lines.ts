import { Packet, PSB_SIZE } from "../../../decoder/packets/packet.js";
import { PacketType } from "../../../decoder/packets/packet-type.js";
import { type ByteSource, readBytes } from "../../base/byte-source.js";
import type { FileRange } from "../../scan/queues/queue.js";
import { packetText } from "./packet-text.js";

const READ_AT_ONCE = 1 << 14;
/** A line also shows the zeros after its packet, up to this many bytes in all. */
const PADDED_SIZE = 8;
const BYTE_TEXTS = Array.from({ length: 256 }, (_, byte) => ` ${byte.toString(16).padStart(2, "0")}`);

/** Lists packets, one on each line: its offset, its bytes and what it says. */
export class PacketLines {
  /** The ends of the lines of one and two bytes, which are nearly all. */
  private readonly shortLines = new Array<string | undefined>(1 << 17);

  /** Yields a few thousand lines at a time. */
  *of(file: ByteSource, { offset, size }: FileRange): Generator<string> {
    const packet = new Packet();
    for (let start = 0; start < size; ) {
      const bytes = readBytes(file, offset + start, Math.min(READ_AT_ONCE + PSB_SIZE, size - start));
      const limit = Math.min(READ_AT_ONCE, bytes.length);
      let text = "";
      let at = 0;
      while (at < limit) {
        const length = parseLine(packet, bytes, at);
        text += `.  ${(start + at).toString(16).padStart(8, "0")}: ${this.lineEnd(packet, bytes, at, length)}`;
        at += length;
      }
      if (at === 0) return;
      start += at;
      yield text;
    }
  }

  private lineEnd(packet: Packet, bytes: Uint8Array, at: number, length: number): string {
    if (length > 2 || isBad(packet.type)) return lineEnd(packet, bytes.subarray(at, at + length));
    const key = length === 1 ? bytes[at] : (1 << 16) | (bytes[at] << 8) | bytes[at + 1];
    this.shortLines[key] ??= lineEnd(packet, bytes.subarray(at, at + length));
    return this.shortLines[key];
  }
}

function isBad(type: PacketType): boolean {
  return type === PacketType.Invalid || type === PacketType.Incomplete;
}

/** Returns how many bytes the line shows. */
function parseLine(packet: Packet, bytes: Uint8Array, at: number): number {
  if (isBad(packet.parse(bytes, at, bytes.length))) return 1;
  let length = packet.size;
  while (length < PADDED_SIZE && at + length < bytes.length && bytes[at + length] === 0) length++;
  return length;
}

function lineEnd(packet: Packet, bytes: Uint8Array): string {
  let text = "";
  for (const byte of bytes) text += BYTE_TEXTS[byte];
  return `${text.padEnd(3 * PSB_SIZE)} ${packetText(packet)}\n`;
}
