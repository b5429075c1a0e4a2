import { type FileSource, readBytes } from "../base/byte-source.js";
import { ItraceError } from "../base/errors.js";
import { decodeAttr, type EventAttr, MAX_ATTR_SIZE, MIN_ATTR_SIZE } from "./attr.js";
import {
  type ByteOrder,
  type Contents,
  FILE_HEADER_SIZE,
  MAX_EVENT_IDS,
  MAX_EVENTS,
  SECTION_SIZE,
} from "./contents.js";
import { Feature } from "./features.js";
import { FieldReader } from "./field-reader.js";
import { size64, struct, u64 } from "./layout.js";
import { type Damage, isCompressed } from "./record.js";
import { RecordCursor } from "./record-cursor.js";

/** The bitmap of features follows. */
export const FILE_HEADER = struct({
  magic: u64,
  size: size64,
  attrEntrySize: size64,
  attrsOffset: size64,
  attrsSize: size64,
  dataOffset: size64,
  dataSize: size64,
  eventTypesOffset: size64,
  eventTypesSize: size64,
});
const SECTION = struct({ offset: size64, size: size64 });

type FileHeader = ReturnType<typeof FILE_HEADER.decode>;

const MAX_FEATURE_BYTES = 1 << 30;

/** Reads the header of a file-mode recording, trusting no number in it, and says whether records are compressed. */
export function readFileHeader(source: FileSource, order: ByteOrder): Contents & { compressed: boolean } {
  return new FileHeaderReader(source, order).read();
}

class FileHeaderReader {
  private readonly header: FileHeader;
  private readonly featureBits: number[];
  private readonly damage: Damage[] = [];
  private compressed: boolean;
  private idCount = 0;

  constructor(
    private readonly source: FileSource,
    private readonly order: ByteOrder,
  ) {
    const bytes = this.words(0, FILE_HEADER_SIZE);
    if (bytes.length < FILE_HEADER_SIZE) throw new ItraceError("CORRUPT", `${source.name} is cut short in its header`);
    this.header = FILE_HEADER.decode(bytes);
    this.featureBits = featureBitsOf(bytes.subarray(FILE_HEADER.span), order);
    this.compressed = this.featureBits.includes(Feature.Compressed);
  }

  read(): Contents & { compressed: boolean } {
    const { attrs, attrsEnd } = this.readAttrs();
    const dataStart = this.findDataStart(attrsEnd);
    const dataEnd = this.findDataEnd(dataStart);
    const features = this.readFeatures(dataEnd);
    return { attrs, features, dataStart, dataEnd, damage: this.damage, compressed: this.compressed };
  }

  /** The whole words of a range, as far as the file has them. */
  private words(offset: number, size: number): Buffer {
    const bytes = readBytes(this.source, offset, size);
    return this.order.words(bytes.subarray(0, bytes.length & ~7));
  }

  private report(offset: number, message: string): void {
    this.damage.push({ offset, message });
  }

  private statedAttrSize(offset: number): number {
    const bytes = readBytes(this.source, offset, 8);
    if (bytes.length < 8) return 0;
    return this.order.littleEndian ? bytes.readUInt32LE(4) : bytes.readUInt32BE(4);
  }

  private readAttrs(): { attrs: EventAttr[]; attrsEnd: number } {
    const { attrsOffset, attrsSize, dataOffset } = this.header;
    const limit = attrsOffset < dataOffset ? Math.min(dataOffset, this.source.size) : this.source.size;
    let attrSize = this.header.attrEntrySize - SECTION_SIZE;
    let count = attrsSize / (attrSize + SECTION_SIZE);
    if (!isAttrSize(attrSize) || !Number.isInteger(count) || count === 0 || attrsOffset + attrsSize > limit) {
      this.report(Math.min(attrsOffset, this.source.size), "the table of events is cut short or corrupt");
      attrSize = this.statedAttrSize(attrsOffset);
      count = isAttrSize(attrSize) ? this.countAttrs(attrSize) : 0;
    }
    if (count > MAX_EVENTS) throw new ItraceError("LIMIT", `${this.source.name} has more than ${MAX_EVENTS} events`);
    const offsetOf = (index: number): number => attrsOffset + index * (attrSize + SECTION_SIZE);
    const attrs = Array.from({ length: count }, (_, index) => this.readAttr(offsetOf(index), attrSize));
    return { attrs, attrsEnd: count === 0 ? FILE_HEADER_SIZE : offsetOf(count) };
  }

  /** Without a sound header, the attrs are the entries in a row that state the same size. */
  private countAttrs(attrSize: number): number {
    const entrySize = attrSize + SECTION_SIZE;
    let count = 0;
    for (let at = this.header.attrsOffset; at + entrySize <= this.source.size && count <= MAX_EVENTS; at += entrySize) {
      if (this.statedAttrSize(at) !== attrSize) break;
      count++;
    }
    return count;
  }

  private readAttr(offset: number, attrSize: number): EventAttr {
    const raw = this.order.attr(readBytes(this.source, offset, attrSize));
    const ids = SECTION.decode(this.words(offset + attrSize, SECTION_SIZE));
    const count = ids.size / 8;
    if (!Number.isInteger(count) || ids.offset + ids.size > this.source.size || this.idCount + count > MAX_EVENT_IDS) {
      this.report(offset + attrSize, "the ids of an event are missing or corrupt");
      return decodeAttr(raw, []);
    }
    this.idCount += count;
    return decodeAttr(raw, [...new FieldReader(this.words(ids.offset, ids.size)).words(count)]);
  }

  private findDataStart(attrsEnd: number): number {
    const { dataOffset } = this.header;
    if (dataOffset >= FILE_HEADER_SIZE && dataOffset <= this.source.size) return dataOffset;
    this.report(attrsEnd, `the header puts the data at offset ${dataOffset}, where it cannot be`);
    return attrsEnd;
  }

  private findDataEnd(dataStart: number): number {
    const { dataSize } = this.header;
    const fileSize = this.source.size;
    const stated = dataStart + dataSize;
    if (this.isFeatureTable(stated) || (dataSize > 0 && stated === fileSize)) return stated;
    const found = this.walkToFeatureTable(dataStart);
    if (found !== undefined && found !== stated) {
      this.report(found, `the data ends here, and not after ${dataSize} bytes as the header says`);
      return found;
    }
    if (dataSize > 0 && stated <= fileSize) return stated;
    if (dataSize === 0 && dataStart === fileSize && this.featureBits.length === 0) return fileSize;
    const cause =
      dataSize === 0
        ? "the recorder did not finish the file (its data size is 0)"
        : `the file is cut short, ${stated - fileSize} bytes before the end of its data`;
    this.report(fileSize, `${cause}, so its build ids and event names are lost`);
    this.featureBits.length = 0;
    return fileSize;
  }

  /**
   * The first feature follows the table at once. The table has spare entries for features that perf failed to write.
   */
  private isFeatureTable(offset: number): boolean {
    const first = this.words(offset, SECTION_SIZE);
    if (first.length < SECTION_SIZE || this.featureBits.length === 0) return false;
    const entries = (SECTION.decode(first).offset - offset) / SECTION_SIZE;
    return Number.isInteger(entries) && entries >= this.featureBits.length && entries <= Feature.Limit;
  }

  /** The table of features is no record, so a walk that runs into it reports damage at its very offset. */
  private walkToFeatureTable(dataStart: number): number | undefined {
    const cursor = new RecordCursor(this.source, dataStart, this.source.size, this.order.littleEndian);
    while (cursor.next()) {
      this.compressed ||= isCompressed(cursor.type);
    }
    return cursor.damage.find(({ offset }) => this.isFeatureTable(offset))?.offset;
  }

  private readFeatures(tableOffset: number): Map<number, Uint8Array> {
    const table = this.words(tableOffset, SECTION_SIZE * this.featureBits.length);
    const features = new Map<number, Uint8Array>();
    const lost: number[] = [];
    // Sound features do not overlap, so together they cannot be larger than the rest of the file.
    let room = Math.min(this.source.size - tableOffset, MAX_FEATURE_BYTES);
    this.featureBits.forEach((bit, index) => {
      const at = index * SECTION_SIZE;
      const { offset, size } = at + SECTION_SIZE <= table.length ? SECTION.decode(table, at) : { offset: 0, size: 0 };
      if (offset < tableOffset || offset + size > this.source.size || size > room) lost.push(bit);
      else {
        room -= size;
        const bytes = this.order.feature(bit, readBytes(this.source, offset, size));
        if (bytes !== undefined) features.set(bit, bytes);
      }
    });
    if (lost.length > 0) {
      const among = lost.includes(Feature.BuildId) ? ", the build ids among them" : "";
      this.report(tableOffset, `${lost.length} of ${this.featureBits.length} features are cut off or corrupt${among}`);
    }
    return features;
  }
}

function isAttrSize(size: number): boolean {
  return size >= MIN_ATTR_SIZE && size <= MAX_ATTR_SIZE;
}

function featureBitsOf(bitmap: Buffer, order: ByteOrder): number[] {
  // The bitmap is made of C longs. On a 32-bit big-endian machine, its halves come out in the wrong order.
  const halvesSwapped = !order.littleEndian && bitmap.readUInt32LE(0) === 0;
  const bits: number[] = [];
  for (let bit = 1; bit < Feature.Limit; bit++) {
    if (bitmap[(bit >> 3) ^ (halvesSwapped ? 4 : 0)] & (1 << (bit & 7))) bits.push(bit);
  }
  return bits;
}
