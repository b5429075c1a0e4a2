import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import { DwarfCursor } from "./dwarf-cursor.js";
import type { ElfFile } from "./elf-file.js";
import { type FrameIndex, originOf } from "./frame-index.js";
import { CieCache, type Fde, parseFde, recordAt } from "./frame-records.js";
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

const MAX_TABLE_SIZE = 1 << 22;
const ENTRY_CFA_X86_64 = { register: 7, offset: 8 };
const ENTRY_CFA_I386 = { register: 4, offset: 4 };

/** Function bounds and exception handlers from `.eh_frame`, which stripping leaves in place. Damage gives undefined. */
export class EhFrame {
  /** Addresses in here are numbers that count from this one. */
  private readonly origin: bigint;
  private readonly records: DwarfCursor;
  private readonly cies: CieCache;
  /** The loaded parts of the file. `shift` turns an address in one into its offset. */
  private readonly segments: readonly (OffsetRange & { readonly shift: number })[];
  private latest: Frame | undefined;

  constructor(
    private readonly elf: ElfFile,
    private readonly index: FrameIndex,
  ) {
    this.origin = originOf(elf);
    this.records = new DwarfCursor(index.bytes, index.address, elf.wordSize, this.origin);
    this.cies = new CieCache(this.records);
    this.segments = elf.loads.map(({ offset, fileSize, address }) => ({
      from: offset,
      to: offset + fileSize,
      shift: offset - Number(address - this.origin),
    }));
  }

  frameAt(offset: number): Frame | undefined {
    const { latest } = this;
    if (latest && offset >= latest.from && offset < latest.to) return latest;
    const segment = this.segmentAt(offset);
    if (!segment) return undefined;
    const { shift } = segment;
    const { starts } = this.index;
    const row = countUpTo(starts, offset - shift) - 1;
    const fde = this.fdeIn(row, offset - shift);
    if (!fde) return undefined;
    const start = fde.start + shift;
    const end = start + fde.size;
    const from = Math.max(start, starts[row] + shift, segment.from);
    const to = Math.min(end, row + 1 < starts.length ? starts[row + 1] + shift : end, segment.to);
    const entry = this.elf.isI386 ? ENTRY_CFA_I386 : ENTRY_CFA_X86_64;
    const startsLikeFunction = fde.cfa.register === entry.register && fde.cfa.offset === entry.offset;
    this.latest = { start, end, from, to, isSignalFrame: fde.cie.isSignalFrame, startsLikeFunction };
    return this.latest;
  }

  /** For an offset that has no frame: the offsets around it that have none either. */
  gapAround(offset: number): OffsetRange {
    const segment = this.segmentAt(offset);
    if (!segment) return { from: offset, to: offset + 1 };
    const { starts } = this.index;
    const row = countUpTo(starts, offset - segment.shift) - 1;
    const before = row < 0 ? undefined : this.fdeIn(row, starts[row]);
    const from = row < 0 ? segment.from : before ? before.start + before.size + segment.shift : offset;
    const to = row + 1 < starts.length ? starts[row + 1] + segment.shift : segment.to;
    return { from: Math.max(from, segment.from), to: Math.min(to, segment.to) };
  }

  landingPadOf(returnOffset: number): number | undefined {
    // The return address itself may lie in the next call site, or in the next function.
    const segment = this.segmentAt(returnOffset - 1);
    if (!segment) return undefined;
    const call = returnOffset - 1 - segment.shift;
    const fde = this.fdeIn(countUpTo(this.index.starts, call) - 1, call);
    if (fde?.lsda === undefined) return undefined;
    const pad = findLandingPad((address, length) => this.open(address, length), fde.lsda, fde.start, call);
    return pad === undefined ? undefined : this.offsetOf(pad);
  }

  /** The FDE in a row of the index, if it covers the address. */
  private fdeIn(row: number, address: number): Fde | undefined {
    if (row < 0) return undefined;
    const record = recordAt(this.records, this.index.records[row]);
    const cie = this.cies.cieOf(record);
    const fde = cie && parseFde(record, cie);
    return fde && address >= fde.start && address < fde.start + fde.size ? fde : undefined;
  }

  private segmentAt(offset: number): EhFrame["segments"][number] | undefined {
    return this.segments.find(({ from, to }) => offset >= from && offset < to);
  }

  private open(address: number, length: number): DwarfCursor {
    const offset = this.offsetOf(address);
    const bytes = this.elf.bytesAt(offset ?? 0, offset === undefined ? 0 : Math.min(length, MAX_TABLE_SIZE));
    return new DwarfCursor(bytes, address, this.elf.wordSize, this.origin);
  }

  private offsetOf(address: number): number | undefined {
    return this.elf.offsetOf(this.origin + BigInt(address));
  }
}
