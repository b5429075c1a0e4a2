import { Range } from "../../../decoder/code/range-layout.js";
import { RangeRecords } from "../../../decoder/code/range-records.js";
import type { Site, SiteTable } from "../../../decoder/code/sites.js";
import type { Arena } from "../../../decoder/memory/arena.js";
import { RegisterFile } from "../../../decoder/memory/register-file.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import type { ChunkWriter } from "../chunk-writer.js";
import type { NamedRange } from "./address-formatter.js";
import { type Fragment, type FragmentPool, LONGEST_FRAGMENT } from "./fragments.js";
import { bytes } from "./wasm/lines.wasm.js";
import { Leads, LineF64, LineI32, Naming, Room, Style } from "./wasm/registers.js";

/** What lets WebAssembly format addresses by itself. */
export interface AddressSource {
  /** The text before the address of a source with these flags, or of a target. Undefined if WebAssembly must not. */
  leadOf(event: number, flags: number | Style.Target): Fragment | undefined;
  rangeAt(site: Site): NamedRange | undefined;
}

/** The functions of host.as.ts. */
interface LineHost {
  /** As that of `AddressSource`, with an address for a fragment and 0 for none. */
  leadOf(event: number, flags: number): number;
  /** Fills in the bounds of a `Range` and its `Naming`. */
  describe(site: Site, range: number): boolean;
  /** Points `LineI32.Free` to new memory. */
  makeRoom(): void;
}

/** The exports of lines.as.ts. */
export interface LineExports {
  prepareLines(block: number, first: number, end: number): number;
  writeLines(block: number, first: number, end: number): number;
}

const SECOND = 1e9;
/** A length, and the longest time that there can be. */
const STAMP_BYTES = 64;
const STAMP_START = 4;
const ROOM_BYTES = 32 * Room.Fragment;

/** Runs lines.as.ts, which writes the lines that depend on nothing but their thread, time, flags and addresses. */
export class PlainLines {
  /** Undefined without WebAssembly, when nothing else here may be used. */
  readonly wasm: LineExports | undefined;
  private readonly registers: RegisterFile;
  private readonly doubles: Float64Array;
  private readonly words: Int32Array;
  private readonly stamp: Uint8Array;
  private readonly styles: Int32Array;
  private heads: Int32Array = new Int32Array(0);
  private sources: Int32Array = new Int32Array(0);
  private targets: Int32Array = new Int32Array(0);
  private readonly ranges: RangeRecords;

  constructor(
    private readonly arena: Arena,
    private readonly pool: FragmentPool,
    private readonly formatter: AddressSource,
    eventCount: number,
    nanosecondsPerDigit: number,
  ) {
    const host: LineHost = {
      leadOf: (event, flags) => this.addressOfPart(formatter.leadOf(event, flags)),
      describe: (site, range) => this.describe(site, range),
      makeRoom: () => this.makeRoom(),
    };
    this.wasm = arena.instantiate(bytes, host);
    this.registers = new RegisterFile(arena, LineF64.Count, LineI32.Count);
    ({ doubles: this.doubles, words: this.words } = this.registers);
    this.stamp = arena.allocate<Uint8Array>(Uint8Array, 2 * STAMP_BYTES);
    this.words[LineI32.Stamp] = this.stamp.byteOffset + STAMP_START;
    this.ranges = new RangeRecords(arena);
    this.words[LineI32.Ranges] = this.ranges.address;
    this.registers.grown(new Int32Array(0), 2 << Leads.IndexBits, LineI32.Leads);
    this.styles = this.registers.grown(new Int32Array(0), eventCount, LineI32.Styles);
    this.doubles.set([Number.NaN, Number.NaN, Number.NaN, nanosecondsPerDigit]);
  }

  load(batch: SampleBatch, sites: SiteTable): void {
    this.words[LineI32.Batch] = batch.address;
    if (2 * batch.contexts.length > this.heads.length)
      this.heads = this.registers.grown(this.heads, 4 * batch.contexts.length, LineI32.Heads);
    const length = 2 * sites.low.length;
    if (length <= this.sources.length) return;
    this.sources = this.registers.grown(this.sources, length, LineI32.Sources);
    this.targets = this.registers.grown(this.targets, length, LineI32.Targets);
  }

  /** Makes fragments for the lines from `first` on, and returns the index of the first for which it cannot. */
  prepare(first: number, end: number): number {
    return this.wasm?.prepareLines(this.registers.address, first, end) ?? end;
  }

  /** Writes the loaded batch's lines from `first` on, and returns the index of the first that it cannot. */
  write(first: number, end: number, out: ChunkWriter): number {
    const { words } = this;
    out.reserve(4 * LONGEST_FRAGMENT);
    words[LineI32.To] = out.base + out.at;
    words[LineI32.Limit] = out.base + out.limit - 4 * LONGEST_FRAGMENT;
    const stop = this.wasm?.writeLines(this.registers.address, first, end) ?? first;
    out.at = words[LineI32.To] - out.base;
    return stop;
  }

  /** For an event whose lines are plain. `style` is positive, and the same for events whose heads and targets are. */
  learnStyle(event: number, style: number, showsTime: boolean): void {
    this.styles[event] = 2 * style + (showsTime ? Style.Timed : 0);
  }

  /** After this, `write` can write the sample if it can format its addresses. */
  learnStart(batch: SampleBatch, sample: number, head: Fragment, stamp: Fragment | undefined): void {
    this.setEntry(this.heads, batch.context[sample], this.styles[batch.event[sample]], head);
    if (stamp !== undefined && batch.time[sample] !== this.doubles[LineF64.FirstTime])
      this.setStamp(batch.time[sample], stamp);
  }

  /** After this too, it surely can. */
  learnAddresses(batch: SampleBatch, sample: number, source: Fragment, target: Fragment): void {
    const event = batch.event[sample];
    this.setEntry(this.sources, batch.ip[sample], ((event + 1) << Style.EventShift) | batch.flags[sample], source);
    this.setEntry(this.targets, batch.addr[sample], this.styles[event], target);
  }

  /** Each window has its own contexts. */
  forgetHeads(): void {
    this.heads.fill(0);
  }

  private describe(site: Site, record: number): boolean {
    const { ranges, pool } = this;
    const range = this.formatter.rangeAt(site);
    if (!range) return false;
    const name = this.addressOfPart(pool.add(range.name));
    const file = this.addressOfPart(pool.share(range.file));
    ranges.setBounds(record, range);
    ranges.view.setFloat64(record + Range.Answer + Naming.SymbolStart, range.symbolStart ?? Number.NaN, true);
    ranges.view.setInt32(record + Range.Answer + Naming.Name, name, true);
    ranges.view.setInt32(record + Range.Answer + Naming.File, file, true);
    return name !== 0 && file !== 0;
  }

  private addressOfPart(fragment: Fragment | undefined): number {
    return fragment === undefined || this.pool.lengthOf(fragment) > Room.Part ? 0 : this.pool.base + fragment;
  }

  private makeRoom(): void {
    const { byteOffset } = this.arena.allocate<Uint8Array>(Uint8Array, ROOM_BYTES);
    this.words[LineI32.Free] = byteOffset;
    this.words[LineI32.FreeEnd] = byteOffset + ROOM_BYTES;
  }

  private setStamp(time: number, fragment: Fragment): void {
    const { doubles, words } = this;
    const secondStart = Math.floor(time / SECOND) * SECOND;
    this.stamp[0] = this.pool.lengthOf(fragment);
    this.pool.copy?.(this.pool.base + fragment, words[LineI32.Stamp]);
    doubles[LineF64.FirstTime] = time;
    doubles[LineF64.LastTime] = time;
    // A time that damage has made too large to be exact gets no digits changed in place.
    doubles[LineF64.SecondStart] = Number.isSafeInteger(time) ? secondStart : Number.NaN;
    words[LineI32.Fraction] = (time - secondStart) / doubles[LineF64.Unit];
  }

  /** The address stays good when the pool moves, as an arena leaves the old copy alone. */
  private setEntry(table: Int32Array, index: number, key: number, fragment: Fragment): void {
    table[2 * index] = key;
    table[2 * index + 1] = this.pool.base + fragment;
  }
}
