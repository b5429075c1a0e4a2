import type { Arena } from "../../../decoder/arena.js";
import type { SampleBatch } from "../../../synth/sample-batch.js";
import { ArenaColumns, covering } from "../arena-columns.js";
import type { ChunkWriter } from "../chunk-writer.js";
import { Real, Style, Word } from "./line-registers.js";
import { type LineKernel, LONGEST_PIECE, type Piece, type PiecePool } from "./pieces.js";

/** The pieces of a line that depends on nothing but its thread, time, flags and addresses. */
export interface PlainLine {
  /** Positive, and the same for events whose heads and closings are the same. */
  readonly style: number;
  readonly head: Piece;
  readonly stamp: Piece | undefined;
  readonly opening: Piece;
  readonly closing: Piece;
}

const SECOND = 1e9;
/** A length, and the longest time that there can be. */
const STAMP_BYTES = 64;
const STAMP_START = 4;
const instances = new WeakMap<Arena, PlainLines>();

/** Runs lines.as.ts, which writes by itself every line whose pieces it has been told. */
export class PlainLines {
  private readonly reals: Float64Array;
  private readonly words: Int32Array;
  private readonly stamp: Uint8Array;
  private readonly columns: ArenaColumns;
  private styles: Int32Array = new Int32Array(0);
  private heads: Int32Array = new Int32Array(0);
  private openings: Int32Array = new Int32Array(0);
  private closings: Int32Array = new Int32Array(0);

  private constructor(
    private readonly arena: Arena,
    private readonly kernel: LineKernel,
  ) {
    this.reals = arena.allocate<Float64Array>(Float64Array, Real.Count + Word.Count);
    this.words = new Int32Array(this.reals.buffer, this.reals.byteOffset + 8 * Real.Count, Word.Count);
    this.stamp = arena.allocate<Uint8Array>(Uint8Array, 2 * STAMP_BYTES);
    this.words[Word.Stamp] = this.stamp.byteOffset + STAMP_START;
    this.columns = new ArenaColumns(arena);
    this.words[Word.Columns] = this.columns.address;
  }

  /** An arena frees nothing, so each new encoder takes over the tables of the last. */
  static emptyIn(arena: Arena, kernel: LineKernel, eventCount: number, nanosecondsPerDigit: number): PlainLines {
    const lines = instances.get(arena) ?? new PlainLines(arena, kernel);
    instances.set(arena, lines);
    lines.styles = lines.covering(lines.styles, eventCount, Word.Styles);
    for (const table of [lines.styles, lines.heads, lines.openings, lines.closings]) table.fill(0);
    lines.reals.set([Number.NaN, Number.NaN, nanosecondsPerDigit]);
    return lines;
  }

  load(batch: SampleBatch, siteCount: number): void {
    this.columns.load(batch);
    this.heads = this.covering(this.heads, 2 * batch.contexts.length, Word.Heads);
    this.openings = this.covering(this.openings, 2 * siteCount, Word.Openings);
    this.closings = this.covering(this.closings, 2 * siteCount, Word.Closings);
  }

  /** Writes the loaded batch's lines from `first` on, and returns the index of the first that it cannot. */
  write(first: number, end: number, pool: PiecePool, out: ChunkWriter): number {
    const { words } = this;
    out.reserve(4 * LONGEST_PIECE);
    words[Word.Pool] = pool.base;
    words[Word.To] = out.base + out.at;
    words[Word.Limit] = out.base + out.limit - 4 * LONGEST_PIECE;
    const stop = this.kernel.writeLines(this.reals.byteOffset, first, end);
    out.at = words[Word.To] - out.base;
    return stop;
  }

  /** After this, `write` can write the sample. */
  learn(batch: SampleBatch, sample: number, line: PlainLine, pool: PiecePool): void {
    const event = batch.event[sample];
    const style = 2 * line.style + (line.stamp === undefined ? 0 : Style.Timed);
    this.styles[event] = style;
    setEntry(this.heads, batch.context[sample], style, line.head);
    setEntry(this.openings, batch.ip[sample], ((event + 1) << Style.EventShift) | batch.flags[sample], line.opening);
    setEntry(this.closings, batch.addr[sample], style, line.closing);
    if (line.stamp !== undefined && batch.time[sample] !== this.reals[Real.Time])
      this.setStamp(batch.time[sample], line.stamp, pool);
  }

  /** Each window has its own contexts. */
  forgetHeads(): void {
    this.heads.fill(0);
  }

  private setStamp(time: number, piece: Piece, pool: PiecePool): void {
    const { reals, stamp } = this;
    const secondStart = Math.floor(time / SECOND) * SECOND;
    stamp[0] = this.kernel.copy(pool.base + piece, this.words[Word.Stamp]) - this.words[Word.Stamp];
    reals[Real.Time] = time;
    // A time that damage has made too large to be exact gets no digits changed in place.
    reals[Real.SecondStart] = Number.isSafeInteger(time) ? secondStart : Number.NaN;
    this.words[Word.Fraction] = (time - secondStart) / reals[Real.Unit];
  }

  private covering(table: Int32Array, length: number, address: Word): Int32Array {
    return covering(table, length, this.arena, this.words, address);
  }
}

function setEntry(table: Int32Array, index: number, key: number, piece: Piece): void {
  table[2 * index] = key;
  table[2 * index + 1] = piece;
}
