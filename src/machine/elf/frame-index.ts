import { DwarfCursor, Encoding } from "./dwarf-cursor.js";
import { type ElfFile, SegmentType } from "./elf-file.js";
import { CieCache } from "./frame-records.js";

/** `.eh_frame`, and its descriptions of functions in the order of their code. Addresses count from `originOf`. */
export interface FrameIndex {
  readonly bytes: Uint8Array;
  /** That of the first byte. */
  readonly address: number;
  /** Where the code of each description starts, and where its record does. */
  readonly starts: Float64Array;
  readonly records: Float64Array;
}

const MAX_SEARCH_HEADER_SIZE = 24;
const SEARCH_ROW_SIZE = 8;

/** Counting from the first loaded address keeps the kernel's exact in a number. */
export function originOf(elf: ElfFile): bigint {
  return elf.loads.at(0)?.address ?? 0n;
}

export function readFrameIndex(elf: ElfFile): FrameIndex {
  return readSearchTable(elf) ?? scanSection(elf);
}

/** `.eh_frame_hdr` holds a sorted table, which spares parsing all the records. */
function readSearchTable(elf: ElfFile): FrameIndex | undefined {
  const segment = elf.segments.find((it) => it.type === SegmentType.EhFrameHeader);
  if (!segment) return undefined;
  const origin = originOf(elf);
  const base = Number(segment.address - origin);
  const header = new DwarfCursor(elf.bytesAt(segment.offset, MAX_SEARCH_HEADER_SIZE), base, elf.wordSize, origin);
  const [version, pointerEncoding, countEncoding, rowEncoding] = [0, 1, 2, 3].map(() => header.byte());
  const address = header.pointer(pointerEncoding);
  const count = header.value(countEncoding);
  const isUsable = version === 1 && rowEncoding === (Encoding.FromData | Encoding.Signed32) && !header.failed;
  if (!isUsable || address === undefined || !(count > 0)) return undefined;
  const rows = elf.bytesAt(segment.offset + header.position, count * SEARCH_ROW_SIZE);
  if (rows.length < count * SEARCH_ROW_SIZE) return undefined;
  const table = new DataView(rows.buffer, rows.byteOffset, rows.length);
  const [starts, records] = [new Float64Array(count), new Float64Array(count)];
  for (let row = 0; row < count; row++) {
    starts[row] = base + table.getInt32(row * SEARCH_ROW_SIZE, true);
    records[row] = base + table.getInt32(row * SEARCH_ROW_SIZE + 4, true);
  }
  return { bytes: recordsFrom(elf, origin + BigInt(address)), address, starts, records };
}

/** A file need not have section headers, and only they say where the records end. */
function recordsFrom(elf: ElfFile, address: bigint): Buffer {
  const section = elf.sectionNamed(".eh_frame");
  if (section?.address === address) return elf.contentsOf(section);
  const offset = elf.offsetOf(address) ?? -1;
  const segment = elf.segmentAt(offset);
  return elf.bytesAt(offset, segment ? segment.offset + segment.fileSize - offset : 0);
}

/** Static programs often have no search table. */
function scanSection(elf: ElfFile): FrameIndex {
  const section = elf.sectionNamed(".eh_frame");
  const origin = originOf(elf);
  const bytes = elf.contentsOf(section);
  const address = Number((section?.address ?? 0n) - origin);
  const all = new DwarfCursor(bytes, address, elf.wordSize, origin);
  const cies = new CieCache(all);
  const rows: { start: number; record: number }[] = [];
  while (all.hasMore) {
    const { here } = all;
    const record = all.split(all.value(Encoding.Unsigned32));
    const cie = cies.cieOf(record);
    const start = cie && record.pointer(cie.addressEncoding);
    if (cie && start !== undefined && record.value(cie.addressEncoding) > 0) rows.push({ start, record: here });
  }
  rows.sort((a, b) => a.start - b.start);
  const starts = Float64Array.from(rows, ({ start }) => start);
  return { bytes, address, starts, records: Float64Array.from(rows, ({ record }) => record) };
}
