import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import { DwarfCursor, Encoding } from "./dwarf-cursor.js";
import { type ElfFile, SegmentType } from "./elf-file.js";
import { type Cie, type Fde, parseCie, parseFde } from "./frame-records.js";
import { findLandingPad } from "./lsda.js";

/**
 * The code that one unwind description covers, by file offset. Its `OffsetRange` is less where descriptions overlap.
 */
export interface Frame extends OffsetRange {
  readonly start: number;
  readonly end: number;
  readonly isSignalFrame: boolean;
  /** At its start the stack holds only the return address, as after a call. */
  readonly startsLikeFunction: boolean;
}

/** The FDEs in the order of their code. */
interface FdeIndex {
  readonly starts: Float64Array;
  recordAt(index: number): number;
}

const MAX_RECORD_SIZE = 1 << 22;
const MAX_SEARCH_HEADER_SIZE = 24;
const SEARCH_ROW_SIZE = 8;
const ENTRY_CFA_X86_64 = { register: 7, offset: 8 };
const ENTRY_CFA_I386 = { register: 4, offset: 4 };

/** Function bounds and exception handlers from `.eh_frame`, which stripping leaves in place. Damage gives undefined. */
export class EhFrame {
  /** Addresses in here are numbers that count from this one. */
  private readonly origin: bigint;
  private readonly cies = new Map<number, Cie | undefined>();
  private readonly fdes = new Map<number, Fde | undefined>();
  private readonly index: FdeIndex;
  private latest: Frame | undefined;

  constructor(private readonly elf: ElfFile) {
    this.origin = elf.segments.find((segment) => segment.type === SegmentType.Load)?.address ?? 0n;
    this.index = this.openSearchTable() ?? this.scanSection();
  }

  frameAt(offset: number): Frame | undefined {
    const { latest } = this;
    if (latest && offset >= latest.from && offset < latest.to) return latest;
    const segment = this.elf.segmentAt(offset);
    if (!segment) return undefined;
    const shift = segment.offset - Number(segment.address - this.origin);
    const { starts } = this.index;
    const row = countUpTo(starts, offset - shift) - 1;
    const fde = this.fdeIn(row, offset - shift);
    if (!fde) return undefined;
    const start = fde.start + shift;
    const end = start + fde.size;
    const from = Math.max(start, starts[row] + shift, segment.offset);
    const to = Math.min(end, (starts.at(row + 1) ?? end - shift) + shift, segment.offset + segment.fileSize);
    const entry = this.elf.isI386 ? ENTRY_CFA_I386 : ENTRY_CFA_X86_64;
    const startsLikeFunction = fde.cfa.register === entry.register && fde.cfa.offset === entry.offset;
    this.latest = { start, end, from, to, isSignalFrame: fde.cie.isSignalFrame, startsLikeFunction };
    return this.latest;
  }

  landingPadOf(returnOffset: number): number | undefined {
    // The return address itself may lie in the next call site, or in the next function.
    const call = this.addressOf(returnOffset - 1);
    const fde = call === undefined ? undefined : this.fdeIn(countUpTo(this.index.starts, call) - 1, call);
    if (call === undefined || fde?.lsda === undefined) return undefined;
    const pad = findLandingPad((address, length) => this.open(address, length), fde.lsda, fde.start, call);
    return pad === undefined ? undefined : this.offsetOf(pad);
  }

  /** The FDE in a row of the index, if it covers the address. */
  private fdeIn(row: number, address: number): Fde | undefined {
    if (row >= 0 && !this.fdes.has(row)) {
      const record = this.openRecord(this.index.recordAt(row));
      const cie = this.cieOf(record);
      this.fdes.set(row, cie && parseFde(record, cie));
    }
    const fde = this.fdes.get(row);
    return fde && address >= fde.start && address < fde.start + fde.size ? fde : undefined;
  }

  /** Reads the field after a record's length: 0 in a CIE, and in an FDE the distance back to its CIE. */
  private cieOf(record: DwarfCursor): Cie | undefined {
    const address = record.here - record.value(Encoding.Unsigned32);
    if (address === record.address) return undefined;
    if (!this.cies.has(address)) {
      const cie = this.openRecord(address);
      this.cies.set(address, cie.value(Encoding.Unsigned32) === 0 ? parseCie(cie) : undefined);
    }
    return this.cies.get(address);
  }

  /** `.eh_frame_hdr` holds a sorted table, which spares reading all the records. */
  private openSearchTable(): FdeIndex | undefined {
    const segment = this.elf.segments.find((it) => it.type === SegmentType.EhFrameHeader);
    if (!segment) return undefined;
    const base = Number(segment.address - this.origin);
    const header = this.open(base, MAX_SEARCH_HEADER_SIZE);
    const [version, pointerEncoding, countEncoding, rowEncoding] = [0, 1, 2, 3].map(() => header.byte());
    header.value(pointerEncoding);
    const count = header.value(countEncoding);
    const isUsable = version === 1 && rowEncoding === (Encoding.FromData | Encoding.Signed32) && !header.failed;
    if (!isUsable || !(count > 0)) return undefined;
    const bytes = this.elf.bytesAt(segment.offset + header.position, count * SEARCH_ROW_SIZE);
    if (bytes.length < count * SEARCH_ROW_SIZE) return undefined;
    const table = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const starts = new Float64Array(count);
    for (let row = 0; row < count; row++) starts[row] = base + table.getInt32(row * SEARCH_ROW_SIZE, true);
    return { starts, recordAt: (row) => base + table.getInt32(row * SEARCH_ROW_SIZE + 4, true) };
  }

  /** Static programs often have no search table. */
  private scanSection(): FdeIndex {
    const section = this.elf.sectionNamed(".eh_frame");
    const records = this.cursorOver(this.elf.contentsOf(section), Number((section?.address ?? 0n) - this.origin));
    const rows: { start: number; record: number }[] = [];
    while (records.hasMore) {
      const { here } = records;
      const record = records.split(records.value(Encoding.Unsigned32));
      const cie = this.cieOf(record);
      const start = cie && record.pointer(cie.addressEncoding);
      if (cie && start !== undefined && record.value(cie.addressEncoding) > 0) rows.push({ start, record: here });
    }
    rows.sort((a, b) => a.start - b.start);
    return { starts: Float64Array.from(rows, ({ start }) => start), recordAt: (index) => rows[index].record };
  }

  private openRecord(address: number): DwarfCursor {
    return this.open(address + 4, this.open(address, 4).value(Encoding.Unsigned32));
  }

  private open(address: number, length: number): DwarfCursor {
    const offset = this.offsetOf(address);
    const bytes = this.elf.bytesAt(offset ?? 0, offset === undefined ? 0 : Math.min(length, MAX_RECORD_SIZE));
    return this.cursorOver(bytes, address);
  }

  private cursorOver(bytes: Buffer, address: number): DwarfCursor {
    return new DwarfCursor(bytes, address, this.elf.wordSize, this.origin);
  }

  private addressOf(offset: number): number | undefined {
    const address = this.elf.addressOf(offset);
    return address === undefined ? undefined : Number(address - this.origin);
  }

  private offsetOf(address: number): number | undefined {
    return this.elf.offsetOf(this.origin + BigInt(address));
  }
}
