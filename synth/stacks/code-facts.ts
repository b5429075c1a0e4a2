import { grown } from "../../decoder/columns.js";
import { NO_SITE, type Site, type SiteTable } from "../../decoder/sites.js";
import type { CalledFunction } from "../calls/call-steps.js";
import { MAX_ROUTINE_BYTES, TARGET_BYTES, Trait, traitsOfRoutine, traitsOfTarget, upToFirstExit } from "./idioms.js";

/** A function as plain data, which means the same in every worker. */
export interface PortableFunction extends CalledFunction {
  /** Tells apart the functions of a file that share a name. */
  readonly entry: number;
}

/** A contiguous piece of a function. Its bounds count from the site that was asked about. */
export interface FunctionPiece {
  readonly owner: PortableFunction;
  readonly start: number;
  readonly end: number;
  readonly isNamed: boolean;
  readonly isStub: boolean;
  /** Split off from its function, like a `.cold` part. */
  readonly isPart: boolean;
}

/** What the binaries say about the code at a site. */
export interface CodeGuide {
  pieceAt(site: Site): FunctionPiece | undefined;
  /** Names code that no known function holds. */
  functionStartingAt(site: Site): PortableFunction;
  /** How far from `site` an exception lands, if it passes through the instruction that ends `after` bytes past it. */
  distanceToLandingPad(site: Site, after: number): number | undefined;
}

/** An index into `CodeFacts.functions`. */
export type FunctionId = number;

/** Stands for code outside all known function bounds. */
export const UNBOUNDED: FunctionId = 0;

/** A `FunctionId` above its `Trait`s. It is never 0. */
export type Callee = number;

/** The words that are kept for each site, side by side so that a branch touches little memory. 0 is "not yet known". */
export const enum Fact {
  Low,
  High,
  Callee,
  /** A `FunctionId` above `Place` bits. */
  Place,
  /** For a call, the low half of its return address, unless that has another high half. */
  ReturnLow,
  Count,
}

export const enum Place {
  Known = 1 << 0,
  Entry = 1 << 1,
  Part = 1 << 2,
  /** The site is a jump whose target is in the code. 0 may be "not yet known". */
  DirectJump = 1 << 3,
  Bits = 4,
}

/** All that the stack engine asks about code. Each answer is worked out on first sight, and is one load afterwards. */
export class CodeFacts {
  readonly functions: PortableFunction[] = [{ name: "[unknown]", file: "[unknown]", entry: 0 }];
  private readonly ids = new Map<string, FunctionId>();
  private lastId = UNBOUNDED;
  private words = new Int32Array(0);
  private readonly landingPads = new Map<number, Site>();
  private readonly bytes = new Uint8Array(MAX_ROUTINE_BYTES);

  constructor(
    readonly sites: SiteTable,
    private readonly guide: CodeGuide,
  ) {}

  /** The `Fact`s of every site that there is so far. */
  table(): Int32Array {
    if (this.words.length < this.sites.count * Fact.Count)
      this.words = grown(this.words, this.sites.low.length * Fact.Count);
    return this.words;
  }

  /** Lets the fast path match returns to this site. */
  noteAddress(site: Site): void {
    const words = this.table();
    words[site * Fact.Count + Fact.Low] = this.sites.low[site];
    words[site * Fact.Count + Fact.High] = this.sites.high[site];
  }

  /** Lets the fast path follow the call at this site. */
  noteCall(site: Site, returnLow: number): void {
    this.noteAddress(site);
    this.words[site * Fact.Count + Fact.ReturnLow] = returnLow;
  }

  /** Lets the fast path follow the direct jump at this site into the middle of another function. */
  noteDirectJump(site: Site): void {
    const place = this.placeOf(site);
    this.words[site * Fact.Count + Fact.Place] = place | Place.DirectJump;
  }

  idOf(portable: PortableFunction): FunctionId {
    // Sites are met function by function, and a key is dear to make.
    const last = this.functions[this.lastId];
    const isLast = last.entry === portable.entry && last.name === portable.name && last.file === portable.file;
    if (isLast && this.lastId !== UNBOUNDED) return this.lastId;
    const key = `${portable.entry}\0${portable.name}\0${portable.file}`;
    let id = this.ids.get(key);
    if (id === undefined) {
      id = this.functions.push(portable) - 1;
      this.ids.set(key, id);
    }
    this.lastId = id;
    return id;
  }

  functionAt(site: Site): FunctionId {
    return this.placeOf(site) >> Place.Bits;
  }

  isEntry(site: Site): boolean {
    return (this.placeOf(site) & Place.Entry) !== 0;
  }

  isPart(site: Site): boolean {
    return (this.placeOf(site) & Place.Part) !== 0;
  }

  /** Whether a jump can matter to the stack. `to` is `NO_SITE` if it is not known. */
  leavesFunction(from: Site, to: Site): boolean {
    return to === NO_SITE || this.functionAt(from) !== this.functionAt(to);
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
      const distance = this.guide.distanceToLandingPad(site, isInterrupted ? 1 : 0);
      pad = distance === undefined ? NO_SITE : Math.max(this.sites.near(site, distance), NO_SITE);
      this.landingPads.set(key, pad);
    }
    return pad;
  }

  private placeOf(site: Site): number {
    const place = this.table()[site * Fact.Count + Fact.Place];
    return place !== 0 ? place : this.learnPlace(site);
  }

  private learnPlace(site: Site): number {
    const piece = this.guide.pieceAt(site);
    const kind = piece?.isPart ? Place.Part : piece?.start === 0 ? Place.Entry : 0;
    const place = ((piece ? this.idOf(piece.owner) : UNBOUNDED) << Place.Bits) | kind | Place.Known;
    this.words[site * Fact.Count + Fact.Place] = place;
    return place;
  }

  private learnCallee(site: Site): Callee {
    this.noteAddress(site);
    const piece = this.guide.pieceAt(site);
    const id = this.idOf(piece?.owner ?? this.guide.functionStartingAt(site));
    const callee = (id << Trait.Bits) | this.traitsAt(site, piece);
    this.words[site * Fact.Count + Fact.Callee] = callee;
    return callee;
  }

  private traitsAt(site: Site, piece: FunctionPiece | undefined): number {
    const startsNamedFunction = piece?.isNamed && piece.start === 0;
    const traits = traitsOfTarget(this.read(site, 0, TARGET_BYTES), !startsNamedFunction);
    if (piece?.isStub) return traits | Trait.Stub;
    if (traits !== 0) return traits;
    if (!piece) return traitsOfRoutine(upToFirstExit(this.read(site, 0, MAX_ROUTINE_BYTES)), undefined);
    if (piece.isPart || piece.end - piece.start > MAX_ROUTINE_BYTES) return 0;
    return traitsOfRoutine(this.read(site, piece.start, piece.end - piece.start), piece.owner.name);
  }

  private read(site: Site, distance: number, length: number): Uint8Array {
    const offset = this.sites.offset(site) + distance;
    const count = offset < 0 ? 0 : this.sites.region(site)?.read(this.bytes.subarray(0, length), offset);
    return this.bytes.subarray(0, count ?? 0);
  }
}
