import { cached } from "../../../decoder/memory/cached.js";
import { type ByteSource, readBytes } from "../../base/byte-source.js";
import { alignUp, cString, readSize64 } from "../../perf-data/layout.js";

export const enum SegmentType {
  Load = 1,
  Note = 4,
  EhFrameHeader = 0x6474e550,
}

export const enum SectionType {
  Symbols = 2,
  Note = 7,
  NoBits = 8,
  Relocations = 9,
  DynamicSymbols = 11,
}

export interface Segment {
  readonly type: number;
  readonly isExecutable: boolean;
  readonly offset: number;
  readonly address: bigint;
  readonly fileSize: number;
  readonly memorySize: number;
  readonly alignment: number;
}

export interface Section {
  readonly name: string;
  readonly type: number;
  readonly isAllocated: boolean;
  readonly isExecutable: boolean;
  readonly isCompressed: boolean;
  readonly address: bigint;
  readonly offset: number;
  readonly size: number;
  readonly link: number;
  readonly info: number;
  readonly alignment: number;
  readonly entrySize: number;
}

const MAGIC = 0x464c457f;
const HEADER_SIZE = 64;
const LITTLE_ENDIAN = 1;
const CLASS_64 = 2;
const TYPE_RELOCATABLE = 1;
const MACHINE_I386 = 3;
const SEGMENT_EXECUTABLE = 1;
const SECTION_ALLOCATED = 2;
const SECTION_EXECUTABLE = 4;
const SECTION_COMPRESSED = 0x800;
/** In a 16-bit field of the header: the true value is in section 0. */
const ESCAPE = 0xffff;
const NOTE_BUILD_ID = 3;
const MAX_NOTE_BYTES = 1 << 16;
const MAX_NOTE_AREAS = 64;
const MAX_HEADERS = 1 << 20;
const MAX_SECTION_NAME = 1024;
/** A table larger than this is read up to here. */
const MAX_TABLE_BYTES = 1 << 30;

/**
 * A little-endian ELF32 or ELF64 file, read by position and on demand. Damage never throws: a table that reaches past
 * the end of the file is cut there.
 */
export class ElfFile {
  readonly is64: boolean;
  readonly isI386: boolean;
  /** An object file or kernel module: it has no addresses yet, and its symbols count from their sections. */
  readonly isRelocatable: boolean;
  readonly wordSize: 4 | 8;
  #segments: readonly Segment[] | undefined;
  #loads: readonly Segment[] | undefined;
  #sections: readonly Section[] | undefined;
  #buildId: string | undefined;
  #byName: Map<string, Section> | undefined;
  readonly #kept = new Map<Section | undefined, Buffer>();

  /** Undefined if the source holds something else. */
  static open(source: ByteSource): ElfFile | undefined {
    const header = readBytes(source, 0, HEADER_SIZE);
    const isElf = header.length === HEADER_SIZE && header.readUInt32LE(0) === MAGIC && header[5] === LITTLE_ENDIAN;
    return isElf ? new ElfFile(source, viewOf(header)) : undefined;
  }

  private constructor(
    readonly source: ByteSource,
    private readonly header: DataView,
  ) {
    this.is64 = header.getUint8(4) === CLASS_64;
    this.wordSize = this.is64 ? 8 : 4;
    this.isRelocatable = header.getUint16(16, true) === TYPE_RELOCATABLE;
    this.isI386 = header.getUint16(18, true) === MACHINE_I386;
  }

  get segments(): readonly Segment[] {
    this.#segments ??= this.readSegments();
    return this.#segments;
  }

  /** The segments that are loaded into memory. */
  get loads(): readonly Segment[] {
    this.#loads ??= this.segments.filter(({ type }) => type === SegmentType.Load);
    return this.#loads;
  }

  get sections(): readonly Section[] {
    this.#sections ??= this.readSections();
    return this.#sections;
  }

  sectionNamed(name: string): Section | undefined {
    this.#byName ??= new Map(this.sections.toReversed().map((section) => [section.name, section]));
    return this.#byName.get(name);
  }

  sectionOfType(type: SectionType): Section | undefined {
    return this.sections.find((section) => section.type === type);
  }

  contentsOf(section: Section | undefined): Buffer {
    return section && section.type !== SectionType.NoBits
      ? this.bytesAt(section.offset, section.size)
      : Buffer.alloc(0);
  }

  /** As `contentsOf`, but a section is read only once. */
  keptContentsOf(section: Section | undefined): Buffer {
    return cached(this.#kept, section, () => this.contentsOf(section));
  }

  bytesAt(offset: number, length: number): Buffer {
    return readBytes(this.source, offset, Math.min(length, MAX_TABLE_BYTES));
  }

  /** The file offset that is loaded at a virtual address. For zero-filled memory it lies past the segment's bytes. */
  offsetOf(address: bigint): number | undefined {
    for (const segment of this.loads) {
      if (address < segment.address) continue;
      const distance = Number(address - segment.address);
      if (distance < Math.max(segment.memorySize, segment.fileSize)) return segment.offset + distance;
    }
    return undefined;
  }

  /** The loaded segment that holds a file offset. */
  segmentAt(offset: number): Segment | undefined {
    return this.loads.find((segment) => offset >= segment.offset && offset < segment.offset + segment.fileSize);
  }

  /** Reads what is loaded at an address, up to the end of that segment. */
  readLoaded(into: Uint8Array, address: bigint): number {
    for (const { address: start, offset, fileSize } of this.loads) {
      const distance = Number(address - start);
      if (distance >= 0 && distance < fileSize)
        return this.source.read(into.subarray(0, fileSize - distance), offset + distance);
    }
    return 0;
  }

  /** A segment with code may hold constants too, so sections decide where the file has them. */
  holdsCodeAt(offset: number): boolean {
    if (this.sections.length === 0) return this.segmentAt(offset)?.isExecutable ?? false;
    return this.sections.some((it) => it.isExecutable && offset >= it.offset && offset < it.offset + it.size);
  }

  addressOf(offset: number): bigint | undefined {
    const segment = this.segmentAt(offset);
    return segment && segment.address + BigInt(offset - segment.offset);
  }

  /** The GNU build id, in hex. */
  buildId(): string | undefined {
    this.#buildId ??= this.readBuildId();
    return this.#buildId;
  }

  private readBuildId(): string | undefined {
    const segments = this.segments.filter((segment) => segment.type === SegmentType.Note);
    return (
      this.buildIdAmong(segments.map(({ offset, fileSize, alignment }) => ({ offset, size: fileSize, alignment }))) ??
      this.buildIdAmong(this.sections.filter((section) => section.type === SectionType.Note))
    );
  }

  /** A separate debug file has the build id and the section headers of its program, but not the code. */
  holdsOnlyDebugInformation(): boolean {
    return this.sectionNamed(".text")?.type === SectionType.NoBits;
  }

  /** An address-sized field. */
  wordIn(bytes: Buffer, at: number): bigint {
    return this.is64 ? bytes.readBigUInt64LE(at) : BigInt(bytes.readUInt32LE(at));
  }

  private addressIn(view: DataView, at: number): bigint {
    return this.is64 ? view.getBigUint64(at, true) : BigInt(view.getUint32(at, true));
  }

  private sizeIn(view: DataView, at: number): number {
    return this.is64 ? readSize64(view, at) : view.getUint32(at, true);
  }

  private buildIdAmong(areas: readonly { offset: number; size: number; alignment: number }[]): string | undefined {
    for (const { offset, size, alignment } of areas.slice(0, MAX_NOTE_AREAS)) {
      const id = buildIdInNotes(this.bytesAt(offset, Math.min(size, MAX_NOTE_BYTES)), alignment === 8 ? 8 : 4);
      if (id) return id;
    }
    return undefined;
  }

  /** Parses the entries of a table of headers, as far as the file has them. */
  private readTable<T>(offset: number, count: number, size: number, parse: (table: DataView, at: number) => T): T[] {
    const table = viewOf(this.bytesAt(offset, offset === 0 ? 0 : Math.min(count, MAX_HEADERS) * size));
    const entries: T[] = [];
    for (let at = 0; at + size <= table.byteLength; at += size) entries.push(parse(table, at));
    return entries;
  }

  private readSegments(): Segment[] {
    const { header, is64, wordSize: word } = this;
    const count = header.getUint16(32 + 3 * word, true);
    return this.readTable(this.sizeIn(header, 24 + word), count, is64 ? 56 : 32, (table, at) => ({
      type: table.getUint32(at, true),
      isExecutable: (table.getUint8(at + (is64 ? 4 : 24)) & SEGMENT_EXECUTABLE) !== 0,
      offset: this.sizeIn(table, at + word),
      address: this.addressIn(table, at + 2 * word),
      fileSize: this.sizeIn(table, at + 4 * word),
      memorySize: this.sizeIn(table, at + 5 * word),
      alignment: this.sizeIn(table, at + (is64 ? 48 : 28)),
    }));
  }

  private readSections(): Section[] {
    const { header, wordSize: word } = this;
    const offset = this.sizeIn(header, 24 + 2 * word);
    const entrySize = this.is64 ? 64 : 40;
    const read = (first: number, count: number, names?: Buffer): Section[] =>
      this.readTable(offset + first * entrySize, count, entrySize, (table, at) => this.parseSection(table, at, names));
    const [first] = read(0, 1);
    if (!first) return [];
    const count = header.getUint16(36 + 3 * word, true) || first.size;
    const stated = header.getUint16(38 + 3 * word, true);
    const namesIndex = stated === ESCAPE ? first.link : stated;
    return read(0, count, this.contentsOf(namesIndex < count ? read(namesIndex, 1)[0] : undefined));
  }

  private parseSection(table: DataView, at: number, names: Buffer | undefined): Section {
    const word = this.wordSize;
    const nameKey = table.getUint32(at, true);
    return {
      name: names ? cString(names, nameKey, nameKey + MAX_SECTION_NAME) : "",
      type: table.getUint32(at + 4, true),
      isAllocated: (table.getUint8(at + 8) & SECTION_ALLOCATED) !== 0,
      isExecutable: (table.getUint8(at + 8) & SECTION_EXECUTABLE) !== 0,
      isCompressed: (table.getUint32(at + 8, true) & SECTION_COMPRESSED) !== 0,
      address: this.addressIn(table, at + 8 + word),
      offset: this.sizeIn(table, at + 8 + 2 * word),
      size: this.sizeIn(table, at + 8 + 3 * word),
      link: table.getUint32(at + 8 + 4 * word, true),
      info: table.getUint32(at + 12 + 4 * word, true),
      alignment: this.sizeIn(table, at + 16 + 4 * word),
      entrySize: this.sizeIn(table, at + 16 + 5 * word),
    };
  }
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function buildIdInNotes(notes: Buffer, alignment: number): string | undefined {
  for (let at = 0; at + 12 <= notes.length; ) {
    const nameEnd = at + 12 + notes.readUInt32LE(at);
    const start = alignUp(nameEnd, alignment);
    const end = start + notes.readUInt32LE(at + 4);
    if (end > notes.length) break;
    if (notes.readUInt32LE(at + 8) === NOTE_BUILD_ID && notes.toString("latin1", at + 12, nameEnd) === "GNU\0") {
      return notes.toString("hex", start, end);
    }
    at = alignUp(end, alignment);
  }
  return undefined;
}
