import type { CodeRegion, OffsetRange } from "../../decoder/code/address-space.js";
import { NO_SITE, type Site, type SiteTable } from "../../decoder/code/sites.js";
import { cached } from "../../decoder/memory/cached.js";
import type { CalledFunction } from "../calls/call-events.js";
import { plainName } from "../filter/name-parts.js";
import { Fact, Place, Trait } from "./layout.js";
import type { Recognizer, Routine } from "./routine.js";
import { traitsOfThunk } from "./thunks.js";
import { endsInCall, MAX_CALL_SIZE, upToFirstExit } from "./x86.js";

/** A function as plain data, which means the same in every worker. */
export interface PortableFunction extends CalledFunction {
  /** Tells apart the functions of a file that share a name. */
  readonly entry: number;
  readonly aliases?: readonly string[];
}

/** A contiguous range of a function. Its bounds count from the site that was asked about. */
export interface FunctionRange {
  readonly owner: PortableFunction;
  readonly start: number;
  readonly end: number;
  readonly isNamed: boolean;
  readonly isStub: boolean;
  /** Split off from its function, like a `.cold` part. */
  readonly isPart: boolean;
  /** The sites around that one for which the source gives the same range, where it can tell. */
  readonly same?: OffsetRange;
}

/** What the binaries say about the code at a site. */
export interface FunctionSource {
  /** The runtimes that they may hold. The last must own all code. */
  readonly runtimes: readonly Recognizer[];
  rangeAt(site: Site): FunctionRange | undefined;
  /** Names code that no known function holds. */
  functionStartingAt(site: Site): PortableFunction;
  /** Whether the site is on the unreadable page where the kernel steps over a uprobe, and catches returns for it. */
  isProbePage(site: Site): boolean;
  /** How far from `site` an exception lands, if it passes through the instruction that ends `after` bytes past it. */
  distanceToLandingPad(site: Site, after: number): number | undefined;
}

/** An index into `FunctionTable.functions`. */
export type FunctionId = number;

/** Stands for code outside all known function bounds. */
export const UNBOUNDED: FunctionId = 0;

/** A `FunctionId` above its `Trait`s. It is never 0. */
export type Callee = number;

/** A range, with all its bounds as offsets in its region. */
interface KnownRange extends OffsetRange, Omit<FunctionRange, "owner" | "same"> {
  readonly id: FunctionId;
  readonly runtime: Recognizer;
}

/** Known ranges are listed under each page of this size in which they were asked for. */
const PAGE_SIZE = 1024;
/** At this many the lists start afresh. Each takes some 200 bytes, in every worker. */
const MAX_KNOWN_RANGES = 1 << 14;
/** Larger functions are not written by hand, and are not searched. */
const MAX_ROUTINE_BYTES = 1024;
const NO_BYTES = new Uint8Array(0);

/** All that the stack engine asks about code. Each answer is worked out on first sight, and is one load afterwards. */
export class FunctionTable {
  readonly functions: PortableFunction[] = [{ name: "[unknown]", file: "[unknown]", entry: 0 }];
  /** The first function with each name. Most have no namesake, and so need no key of their own. */
  private readonly firstNamed = new Map<string, FunctionId>();
  /** The others, by the first with their name, their entry and their file. */
  private readonly namesakes = new Map<string, FunctionId>();
  private readonly ranges = new Map<CodeRegion | undefined, Map<number, KnownRange[]>>();
  private rangeCount = 0;
  private words: Int32Array = new Int32Array(0);
  private readonly landingPads = new Map<number, Site>();
  private readonly measures = new Map<Site, number>();
  private readonly plainNames = new Map<FunctionId, string>();
  private readonly bytes = new Uint8Array(MAX_ROUTINE_BYTES);

  constructor(
    readonly sites: SiteTable,
    private readonly source: FunctionSource,
  ) {}

  /** Where in the arena the `Fact`s of every site so far lie. */
  get address(): number {
    return this.table().byteOffset;
  }

  /** Lets the fast path follow the direct jump at this site into the middle of another function. */
  noteDirectJump(site: Site): void {
    const place = this.placeOf(site);
    this.words[site * Fact.Count + Fact.Place] = place | Place.DirectJump;
  }

  idOf(portable: PortableFunction): FunctionId {
    const { name, entry, file } = portable;
    const add = (): FunctionId => this.functions.push(portable) - 1;
    const first = cached(this.firstNamed, name, add);
    const isFirst = this.functions[first].entry === entry && this.functions[first].file === file;
    return isFirst ? first : cached(this.namesakes, `${first} ${entry} ${file}`, add);
  }

  functionAt(site: Site): FunctionId {
    return this.placeOf(site) >> Place.Bits;
  }

  /** The function's name as runtimes know it. */
  nameOf(id: FunctionId): string {
    let name = this.plainNames.get(id);
    if (name === undefined) {
      name = plainName(this.functions[id].name);
      this.plainNames.set(id, name);
    }
    return name;
  }

  nameAt(site: Site): string {
    return this.nameOf(this.functionAt(site));
  }

  runtimeAt(site: Site): Recognizer {
    return this.rangeAt(site)?.runtime ?? this.runtimeOf("", site);
  }

  /** Whether the jump at a site is one that its runtime must see, wherever it goes. */
  isLeap(site: Site): boolean {
    return (this.placeOf(site) & Place.Plain) === 0;
  }

  /** Applies `measure` to a function's code up to `site`. The answer is kept, so a site can have only one measure. */
  measure(site: Site, measure: (code: Uint8Array) => number): number {
    return cached(this.measures, site, () => {
      const size = this.sites.offset(site) - (this.rangeAt(site)?.start ?? this.sites.offset(site));
      return measure(this.read(site, -size, size, new Uint8Array(size)));
    });
  }

  isProbePage(site: Site): boolean {
    return this.source.isProbePage(site);
  }

  isEntry(site: Site): boolean {
    return (this.placeOf(site) & Place.Entry) !== 0;
  }

  isPart(site: Site): boolean {
    return (this.placeOf(site) & Place.Part) !== 0;
  }

  /** Whether a jump can matter to the stack. `to` is `NO_SITE` if it is not known. */
  leavesFunction(from: Site, to: Site): boolean {
    return to === NO_SITE || this.functionAt(from) !== this.functionAt(to) || this.isLeap(from);
  }

  /** Offsets in the region of `site` between which no direct jump matters to the stack. */
  sameFunctionAround(site: Site): OffsetRange | undefined {
    return this.rangeAt(site);
  }

  /**
   * The site by which to name a caller in a chain. A call that never returns may end its function, so that its return
   * address is outside. An interrupted address follows no call, and names itself.
   */
  namingSiteOf(site: Site): Site {
    return endsInCall(this.read(site, -MAX_CALL_SIZE, MAX_CALL_SIZE)) ? this.sites.near(site, -1) : site;
  }

  /** The function that runs once control has come to `site`. */
  calleeAt(site: Site): Callee {
    const callee = this.table()[site * Fact.Count + Fact.Callee];
    return callee !== 0 ? callee : this.learnCallee(site);
  }

  /** Where an exception lands in a frame that would go on at `site`. An interrupted frame has yet to run that. */
  landingPadOf(site: Site, isInterrupted: boolean): Site {
    const key = isInterrupted ? ~site : site;
    let pad = this.landingPads.get(key);
    if (pad === undefined) {
      const distance = this.source.distanceToLandingPad(site, isInterrupted ? 1 : 0);
      pad = distance === undefined ? NO_SITE : Math.max(this.sites.near(site, distance), NO_SITE);
      this.landingPads.set(key, pad);
    }
    return pad;
  }

  private table(): Int32Array {
    const { sites } = this;
    if (this.words.length < sites.low.length * Fact.Count)
      this.words = sites.registers.arena.grown(this.words, sites.low.length * Fact.Count);
    return this.words;
  }

  private placeOf(site: Site): number {
    const place = this.table()[site * Fact.Count + Fact.Place];
    return place & Place.Known ? place : this.learnPlace(site);
  }

  /** A function has dozens of sites, and asking the source is slow, so its range is kept. */
  private rangeAt(site: Site): KnownRange | undefined {
    const region = this.sites.region(site);
    const offset = this.sites.offset(site);
    const page = Math.floor(offset / PAGE_SIZE);
    const pages = this.ranges.get(region) ?? new Map<number, KnownRange[]>();
    const listed = pages.get(page) ?? [];
    for (let at = listed.length - 1; at >= 0; at--)
      if (offset >= listed[at].from && offset < listed[at].to) return listed[at];
    const range = this.source.rangeAt(site);
    if (!range) return undefined;
    const { from, to } = range.same ?? { from: 0, to: 0 };
    const known = {
      start: offset + range.start,
      end: offset + range.end,
      isNamed: range.isNamed,
      isStub: range.isStub,
      isPart: range.isPart,
      id: this.idOf(range.owner),
      runtime: this.runtimeOf(range.isNamed ? range.owner.name : "", site),
      from: offset + from,
      to: offset + to,
    };
    if (!range.same) return known;
    if (listed.push(known) === 1) this.ranges.set(region, pages.set(page, listed));
    if (++this.rangeCount % MAX_KNOWN_RANGES === 0) this.ranges.clear();
    return known;
  }

  private runtimeOf(name: string, site: Site): Recognizer {
    const { runtimes } = this.source;
    const isKernel = this.sites.isKernel(site);
    return runtimes.find((runtime) => runtime.owns(name, isKernel)) ?? runtimes[runtimes.length - 1];
  }

  private learnPlace(site: Site): number {
    const known = this.rangeAt(site);
    const kind = known?.isPart ? Place.Part : known?.start === this.sites.offset(site) ? Place.Entry : 0;
    const isLeap = known?.runtime.isLeap?.(this.routineAt(site, known));
    const at = site * Fact.Count + Fact.Place;
    this.words[at] |= ((known?.id ?? UNBOUNDED) << Place.Bits) | kind | Place.Known | (isLeap ? 0 : Place.Plain);
    return this.words[at];
  }

  private learnCallee(site: Site): Callee {
    // The fast path needs the address, to tell a call to the next instruction.
    const words = this.table();
    words[site * Fact.Count + Fact.Low] = this.sites.low[site];
    words[site * Fact.Count + Fact.High] = this.sites.high[site];
    const known = this.rangeAt(site);
    const id = known?.id ?? this.idOf(this.source.functionStartingAt(site));
    const callee = (id << Trait.Bits) | this.traitsAt(site, known);
    this.words[site * Fact.Count + Fact.Callee] = callee;
    return callee;
  }

  private traitsAt(site: Site, known: KnownRange | undefined): number {
    const routine = this.routineAt(site, known);
    const runtime = known?.runtime ?? this.runtimeOf("", site);
    const traits = traitsOfThunk(routine) || (runtime.traitsOf?.(routine) ?? 0);
    if (known?.isStub) return (traits & (Trait.Retpoline | Trait.DropsReturn)) | Trait.Stub;
    return known && runtime.rules?.has(this.nameOf(known.id)) ? traits | Trait.Ruled : traits;
  }

  private routineAt(site: Site, known: KnownRange | undefined): Routine {
    return {
      name: known?.isNamed ? this.functions[known.id].name : "",
      isEntry: known?.start === this.sites.offset(site),
      read: (distance, length) => this.read(site, distance, length),
      body: () => this.bodyAround(site, known),
    };
  }

  private bodyAround(site: Site, known: KnownRange | undefined): Uint8Array {
    if (!known) return upToFirstExit(this.read(site, 0, MAX_ROUTINE_BYTES));
    const { start, end, isPart, isStub } = known;
    if (isPart || isStub || end - start > MAX_ROUTINE_BYTES) return NO_BYTES;
    return this.read(site, start - this.sites.offset(site), end - start);
  }

  private read(site: Site, distance: number, length: number, into = this.bytes): Uint8Array {
    const offset = this.sites.offset(site) + distance;
    const count = offset < 0 ? 0 : this.sites.region(site)?.read(into.subarray(0, length), offset);
    return into.subarray(0, count ?? 0);
  }
}
