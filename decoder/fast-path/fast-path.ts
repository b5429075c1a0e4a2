import type { Clock } from "../clock.js";
import type { FlowBatch, RowRule } from "../flow.js";
import type { InstructionCounter } from "../instruction-counter.js";
import type { LastIp } from "../last-ip.js";
import type { Reporter } from "../reporter.js";
import { RowColumn } from "../row-layout.js";
import type { Site, SiteTable } from "../sites.js";
import type { TraceBuffer } from "../trace-buffer.js";
import type { Walker } from "../walker.js";
import { PRIMARY, PRIMARY_64, SECONDARY, VECTOR_MAPS } from "../x86/opcode-maps.js";
import { CodePages } from "./code-pages.js";
import { bytes } from "./kernel.wasm.js";
import { Mode, Real, type Seen, Table, Word } from "./registers.js";

/** The parts of a decoder, whose state the fast path takes over for a while. */
export interface DecoderParts {
  readonly trace: TraceBuffer;
  readonly rows: FlowBatch;
  readonly ip: LastIp;
  readonly clock: Clock;
  readonly counter: InstructionCounter;
  readonly out: Reporter;
  readonly walker: Walker;
}

const LONGEST_PACKET = 9;

/** What the fast path needs to know to build blocks. */
export interface BuildRules {
  /** The flags and the exit of a block's head, for each `InstructionKind`. */
  readonly heads: readonly number[];
  readonly rows: RowRule;
}

/** The functions of host.as.ts. */
interface Host {
  /** Puts an address in the cache of sites, if it is mapped. */
  cacheTarget(low: number, high: number): void;
  loadPage(slot: number, region: number, page: number): void;
  reports: RowRule["also"];
}

interface Kernel {
  run(): void;
  build(site: Site): number;
  sizeAt(site: Site): number;
}

/** Runs kernel.as.ts. All the decoders of an arena share one, as it keeps nothing of a decoder between runs. */
export class FastPath {
  private readonly ipHalves: Int32Array;
  /** That of the current run. */
  private walker: Walker | undefined;

  private constructor(
    private readonly kernel: Kernel,
    private readonly reals: Float64Array,
    private readonly words: Int32Array,
  ) {
    this.ipHalves = new Int32Array(reals.buffer, 8 * Real.Ip, 2);
  }

  static create(sites: SiteTable, { heads, rows }: BuildRules): FastPath | undefined {
    const { registers } = sites;
    const { reals, words } = registers;
    let pages: CodePages | undefined;
    const host: Host = {
      cacheTarget: (low, high) => fastPath.walker?.siteAt(low, high),
      loadPage: (slot, region, page) => pages?.load(slot, region, page),
      reports: rows.also ?? (() => false),
    };
    const kernel = registers.arena.instantiate<Kernel>(bytes, host);
    if (!kernel) return undefined;
    pages = new CodePages(sites);
    const tables = registers.grown(new Int32Array(0), Table.Heads + heads.length, Word.TablesAddress);
    for (const [index, map] of [PRIMARY, PRIMARY_64, SECONDARY, ...VECTOR_MAPS.slice(1, 4)].entries())
      tables.set(map, index * map.length);
    tables.set(heads, Table.Heads);
    words[Word.ReportedFlags] = rows.flags;
    words[Word.AsksAboutRows] = rows.also ? 1 : 0;
    const fastPath: FastPath = new FastPath(kernel, reals, words);
    return fastPath;
  }

  /** Builds an unbuilt block, unless there is something unusual about it. */
  build(site: Site): boolean {
    return this.kernel.build(site) !== 0;
  }

  /** The size of the instruction at a site, or 0 if there is something unusual about it. */
  sizeAt(site: Site): number {
    return this.kernel.sizeAt(site);
  }

  /** After a run: the bits of its last TNT packet that it left to the walker. */
  get bitsLeft(): number {
    return this.words[Word.BitsLeft];
  }

  /** Whether a run has met a deferred TIP. */
  get hasDeferred(): boolean {
    return this.words[Word.DefersTips] !== 0;
  }

  get bits(): number {
    return this.reals[Real.Bits];
  }

  /** After a run: what it ended in. */
  get mode(): Mode {
    return this.words[Word.Mode];
  }

  /** Decodes until there are `rowLimit` rows or something is unusual. Returns the kind of the last packet. */
  run(parts: DecoderParts, mode: Mode, rowLimit: number, previous: Seen): Seen {
    const { words, reals } = this;
    const { trace, clock, counter, out } = parts;
    const start = trace.bytes.byteOffset;
    const isFollowing = mode === Mode.Following;
    words[Word.At] = start + trace.at;
    words[Word.End] = start + Math.max(0, Math.min(trace.refillAt, trace.end - LONGEST_PACKET));
    words[Word.Mode] = mode;
    words[Word.Previous] = previous;
    words[Word.DefersTips] = 0;
    reals[Real.TimeLimit] = isFollowing ? out.horizon : Number.POSITIVE_INFINITY;
    if (isFollowing) this.lendWalk(parts, rowLimit);
    clock.lend(words, reals);
    counter.lend(words, reals);

    this.kernel.run();

    trace.at = words[Word.At] - start;
    clock.takeBack(words, reals);
    counter.takeBack(words, reals);
    if (isFollowing) this.takeBackWalk(parts);
    return words[Word.Previous];
  }

  private lendWalk({ rows, ip, clock, out, walker }: DecoderParts, rowLimit: number): void {
    const { words, reals, ipHalves } = this;
    ipHalves[0] = ip.low;
    ipHalves[1] = ip.high;
    words[Word.StateFlags] = out.stateFlags;
    reals[Real.Decided] = Number.NEGATIVE_INFINITY;
    reals[Real.Estimated] = Number.NEGATIVE_INFINITY;
    reals[Real.DecidedRowTime] = out.time;
    reals[Real.RowTime] = Math.max(clock.now, out.time);
    reals[Real.Horizon] = out.horizon;
    this.lendRows(rows, rowLimit);
    walker.lend(words);
    this.walker = walker;
  }

  private takeBackWalk({ rows, ip, out, walker }: DecoderParts): void {
    const { words, reals, ipHalves } = this;
    rows.length = words[Word.Rows];
    ip.low = ipHalves[0];
    ip.high = ipHalves[1];
    walker.takeBack(words);
    out.advance(Math.max(reals[Real.Decided], reals[Real.Estimated]));
    if (words[Word.Executed] > 0) walker.checkSwitch();
  }

  private lendRows(rows: FlowBatch, limit: number): void {
    const { words } = this;
    if (rows.length === rows.capacity) rows.grow();
    const { address, capacity } = rows;
    words[Word.Rows] = rows.length;
    words[Word.RowLimit] = Math.min(limit, capacity);
    words[Word.KindsAddress] = address + RowColumn.Kind * capacity;
    words[Word.FlagsAddress] = address + RowColumn.Flags * capacity;
    words[Word.FromAddress] = address + RowColumn.From * capacity;
    words[Word.ToAddress] = address + RowColumn.To * capacity;
    words[Word.TimesAddress] = address + RowColumn.Time * capacity;
    words[Word.InstructionsAddress] = address + RowColumn.Instructions * capacity;
  }
}
