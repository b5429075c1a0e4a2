import type { Arena } from "../../../decoder/arena.js";
import { RegisterFile } from "../../../decoder/register-file.js";
import type { Site } from "../../../decoder/sites.js";
import type { SampleBatch } from "../../../synth/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { Index, Real, Room, Stretch, Style, Word } from "./line-registers.js";
import { bytes } from "./lines.wasm.js";
import { LONGEST_PIECE, type Piece, type PiecePool } from "./pieces.js";
import type { NamedStretch } from "./places.js";

/** How a line starts. */
export interface LineStart {
  /** Positive, and the same for events whose heads and closings are the same. */
  readonly style: number;
  readonly head: Piece;
  readonly stamp: Piece | undefined;
}

/** What lets the kernel word addresses by itself. */
export interface PlaceSource {
  /** The text before the address of a source with these flags, or of a target. Undefined if the kernel must not. */
  leadOf(event: number, flags: number | Style.Closing): Piece | undefined;
  stretchAt(site: Site): NamedStretch | undefined;
}

/** The functions of host.as.ts. */
interface PlaceHost {
  /** As that of `PlaceSource`, with an address for a piece and 0 for none. */
  leadOf(event: number, flags: number): number;
  /** Fills in the record of a `Stretch`, all but its region. */
  describe(site: Site, stretch: number): boolean;
  /** Points `Word.Free` to new memory. */
  makeRoom(): void;
}

/** The exports of lines.as.ts. */
export interface LineKernel {
  copy(piece: number, to: number): number;
  writeLines(block: number, first: number, end: number): number;
}

const SECOND = 1e9;
/** A length, and the longest time that there can be. */
const STAMP_BYTES = 64;
const STAMP_START = 4;
const ROOM_BYTES = 32 * Room.Piece;

/** Runs lines.as.ts, which writes the lines that depend on nothing but their thread, time, flags and addresses. */
export class PlainLines {
  /** Undefined without WebAssembly, when nothing else here may be used. */
  readonly kernel: LineKernel | undefined;
  private readonly registers: RegisterFile;
  private readonly reals: Float64Array;
  private readonly words: Int32Array;
  private readonly stamp: Uint8Array;
  private readonly styles: Int32Array;
  private heads: Int32Array = new Int32Array(0);
  private openings: Int32Array = new Int32Array(0);
  private closings: Int32Array = new Int32Array(0);
  /** All the arena, as far as it had grown when the latest room was made. */
  private memory: DataView | undefined;

  constructor(
    private readonly arena: Arena,
    private readonly pool: PiecePool,
    private readonly places: PlaceSource,
    eventCount: number,
    nanosecondsPerDigit: number,
  ) {
    const host: PlaceHost = {
      leadOf: (event, flags) => this.addressOfPart(places.leadOf(event, flags)),
      describe: (site, stretch) => this.describe(site, stretch),
      makeRoom: () => this.makeRoom(),
    };
    this.kernel = arena.instantiate(bytes, host);
    this.registers = new RegisterFile(arena, Real.Count, Word.Count);
    ({ reals: this.reals, words: this.words } = this.registers);
    this.stamp = arena.allocate<Uint8Array>(Uint8Array, 2 * STAMP_BYTES);
    this.words[Word.Stamp] = this.stamp.byteOffset + STAMP_START;
    this.words[Word.Index] = arena.allocate<Int32Array>(Int32Array, Index.Entries).byteOffset;
    this.styles = this.registers.grown(new Int32Array(0), eventCount, Word.Styles);
    this.reals.set([Number.NaN, Number.NaN, nanosecondsPerDigit]);
  }

  load(batch: SampleBatch, siteCount: number): void {
    this.words[Word.Batch] = batch.address;
    if (2 * batch.contexts.length > this.heads.length)
      this.heads = this.registers.grown(this.heads, 4 * batch.contexts.length, Word.Heads);
    if (2 * siteCount <= this.openings.length) return;
    this.openings = this.registers.grown(this.openings, 4 * siteCount, Word.Openings);
    this.closings = this.registers.grown(this.closings, 4 * siteCount, Word.Closings);
  }

  /** Writes the loaded batch's lines from `first` on, and returns the index of the first that it cannot. */
  write(first: number, end: number, out: ChunkWriter): number {
    const { words } = this;
    out.reserve(4 * LONGEST_PIECE);
    words[Word.To] = out.base + out.at;
    words[Word.Limit] = out.base + out.limit - 4 * LONGEST_PIECE;
    const stop = this.kernel?.writeLines(this.registers.address, first, end) ?? first;
    out.at = words[Word.To] - out.base;
    return stop;
  }

  /** After this, `write` can write the sample if it can word its addresses. */
  learnStart(batch: SampleBatch, sample: number, { style, head, stamp }: LineStart): void {
    const key = 2 * style + (stamp === undefined ? 0 : Style.Timed);
    this.styles[batch.event[sample]] = key;
    this.setEntry(this.heads, batch.context[sample], key, head);
    if (stamp !== undefined && batch.time[sample] !== this.reals[Real.Time]) this.setStamp(batch.time[sample], stamp);
  }

  /** After this too, it surely can. */
  learnPlaces(batch: SampleBatch, sample: number, opening: Piece, closing: Piece): void {
    const event = batch.event[sample];
    this.setEntry(this.openings, batch.ip[sample], ((event + 1) << Style.EventShift) | batch.flags[sample], opening);
    this.setEntry(this.closings, batch.addr[sample], this.styles[event], closing);
  }

  /** Each window has its own contexts. */
  forgetHeads(): void {
    this.heads.fill(0);
  }

  private describe(site: Site, record: number): boolean {
    const { memory, pool } = this;
    const stretch = this.places.stretchAt(site);
    if (!stretch || !memory) return false;
    const name = this.addressOfPart(pool.share(stretch.name));
    const file = this.addressOfPart(pool.share(stretch.file));
    memory.setFloat64(record + Stretch.From, stretch.from, true);
    memory.setFloat64(record + Stretch.To, stretch.to, true);
    memory.setFloat64(record + Stretch.SymbolStart, stretch.symbolStart ?? Number.NaN, true);
    memory.setInt32(record + Stretch.Name, name, true);
    memory.setInt32(record + Stretch.File, file, true);
    return name !== 0 && file !== 0;
  }

  private addressOfPart(piece: Piece | undefined): number {
    return piece === undefined || this.pool.lengthOf(piece) > Room.Part ? 0 : this.pool.base + piece;
  }

  private makeRoom(): void {
    const { buffer, byteOffset } = this.arena.allocate<Uint8Array>(Uint8Array, ROOM_BYTES);
    this.memory = new DataView(buffer);
    this.words[Word.Free] = byteOffset;
    this.words[Word.FreeEnd] = byteOffset + ROOM_BYTES;
  }

  private setStamp(time: number, piece: Piece): void {
    const { reals, words } = this;
    const secondStart = Math.floor(time / SECOND) * SECOND;
    this.stamp[0] = this.pool.lengthOf(piece);
    this.kernel?.copy(this.pool.base + piece, words[Word.Stamp]);
    reals[Real.Time] = time;
    // A time that damage has made too large to be exact gets no digits changed in place.
    reals[Real.SecondStart] = Number.isSafeInteger(time) ? secondStart : Number.NaN;
    words[Word.Fraction] = (time - secondStart) / reals[Real.Unit];
  }

  /** The address stays good when the pool moves, as an arena leaves the old copy alone. */
  private setEntry(table: Int32Array, index: number, key: number, piece: Piece): void {
    table[2 * index] = key;
    table[2 * index + 1] = this.pool.base + piece;
  }
}
