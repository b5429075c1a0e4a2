import { Arena } from "../memory/arena.js";
import { RegisterFile } from "../memory/register-file.js";
import { DecoderF64, DecoderI32 } from "../wasm/registers.js";
import { type AddressSpace, CodeMode, type CodeRegion, highHalf, joinAddress, lowHalf } from "./address-space.js";
import { Cached, Interned, Region as RegionWord } from "./block-layout.js";

/**
 * An address together with the code that was mapped there, as an index into a `SiteTable`. Everything that is known
 * about an address (its block, its symbol, its text) is worked out once and then kept in an array under its site.
 */
export type Site = number;

/** The site of address 0, which stands for "no address". */
export const NO_SITE: Site = 0;

interface RegionSites<Region> {
  readonly index: number;
  readonly region: Region | undefined;
  readonly mode: CodeMode;
  readonly startLow: number;
  readonly startHigh: number;
  readonly size: number;
}

/** One step leads to a large table, since an arena takes back none of the smaller ones. */
const FIRST_CAPACITY = 1 << 14;
const LARGE_CAPACITY = 1 << 19;
/** The fast path has offsets in a word. */
const MAX_FAST_SIZE = 2 ** 31 - 1;

export function spaceKey(space: AddressSpace, mode: CodeMode): number {
  return (space.id << 2) | mode;
}

/** It lies in an arena, where the fast path reads it and adds to it. An arena holds only one. */
export class SiteTable<Region extends CodeRegion = CodeRegion> {
  readonly registers: RegisterFile;
  low: Int32Array = new Int32Array(0);
  high: Int32Array = new Int32Array(0);
  private offsets: Float64Array = new Float64Array(0);
  /** Indexes into `regions`. */
  private owners: Int32Array = new Int32Array(0);
  /** See `Interned`. */
  private readonly chains: Int32Array;
  private links: Int32Array = new Int32Array(0);
  private readonly regions: RegionSites<Region>[] = [];
  private regionWords: Int32Array = new Int32Array(0);
  /** For each mode. Unmapped addresses are grouped by their high half. */
  private readonly byRegion = new Map<Region | number, RegionSites<Region>[]>();
  /** Of fixed size, so that the look-up for a TIP packet is one hash and one cache line. */
  private readonly cache: Int32Array;

  constructor(arena = new Arena()) {
    this.registers = new RegisterFile(arena, DecoderF64.Count, DecoderI32.Count, arena.origin);
    this.cache = this.registers.grown(new Int32Array(0), Cached.Words << Cached.IndexBits, DecoderI32.CacheAddress);
    this.chains = this.registers.grown(new Int32Array(0), 1 << Interned.IndexBits, DecoderI32.InternedAddress);
    this.grow(FIRST_CAPACITY);
    this.unmapped(0, 0);
  }

  get count(): number {
    return this.registers.words[DecoderI32.SiteCount];
  }

  find(space: AddressSpace<Region>, low: number, high: number, mode = CodeMode.Bits64): Site {
    if ((low | high) === 0) return NO_SITE;
    const { cache } = this;
    const key = spaceKey(space, mode);
    const first = (Math.imul(low, Cached.Multiplier) >>> (32 - Cached.IndexBits)) * Cached.Words;
    const twin = first ^ Cached.Words;
    const entry = cache[twin + Cached.Low] === low && cache[twin + Cached.High] === high ? twin : first;
    const isKnown = cache[entry + Cached.Low] === low && cache[entry + Cached.High] === high;
    if (isKnown && cache[entry + Cached.SpaceKey] === key) return cache[entry + Cached.Site];
    let site = isKnown ? cache[entry + Cached.Site] : NO_SITE;
    if (this.regionWords[this.owners[site] * RegionWord.Words + RegionWord.FoundIn] !== key) {
      const region = space.regionAt(joinAddress(low, high));
      if (!region) return this.unmapped(low, high);
      const owner = this.sitesOf(region, mode);
      if (space.showsWhole?.(region)) this.regionWords[owner.index * RegionWord.Words + RegionWord.FoundIn] = key;
      site = this.intern(owner, ((high - owner.startHigh) >>> 0) * 2 ** 32 + ((low >>> 0) - owner.startLow));
    }
    if (!isKnown) for (let word = 0; word < Cached.Words; word++) cache[twin + word] = cache[entry + word];
    cache[entry + Cached.Low] = low;
    cache[entry + Cached.High] = high;
    cache[entry + Cached.SpaceKey] = key;
    cache[entry + Cached.Site] = site;
    return site;
  }

  findAddress(space: AddressSpace<Region>, address: bigint): Site {
    return this.find(space, lowHalf(address), highHalf(address));
  }

  /**
   * The site `distance` bytes from `site`. What lies outside the region depends on the address space, so there the
   * result is a negative link, `~placeholder`, to be looked up each time that it is followed.
   */
  near(site: Site, distance: number): Site {
    const owner = this.regions[this.owners[site]];
    const offset = this.offsets[site] + distance;
    if (offset >= 0 && offset < owner.size) return this.intern(owner, offset);
    const sum = (this.low[site] >>> 0) + distance;
    const high = owner.mode === CodeMode.Bits64 ? (this.high[site] + Math.floor(sum / 2 ** 32)) | 0 : 0;
    return ~this.unmapped(sum | 0, high);
  }

  /** A site that has an address but no code. */
  unmapped(low: number, high: number): Site {
    return this.intern(this.sitesOf(high, CodeMode.Bits64), low >>> 0);
  }

  address(site: Site): bigint {
    return joinAddress(this.low[site], this.high[site]);
  }

  region(site: Site): Region | undefined {
    return this.regions[this.owners[site]].region;
  }

  /** By the number that the fast path knows it by. */
  regionNumbered(index: number): Region | undefined {
    return this.regions[index].region;
  }

  /** The distance from the start of the site's region. */
  offset(site: Site): number {
    return this.offsets[site];
  }

  mode(site: Site): CodeMode {
    return this.regions[this.owners[site]].mode;
  }

  /** The kernel has the upper half of the address space. */
  isKernel(site: Site): boolean {
    return this.high[site] < 0;
  }

  private sitesOf(key: Region | number, mode: CodeMode): RegionSites<Region> {
    let byMode = this.byRegion.get(key);
    if (!byMode) {
      byMode = [];
      this.byRegion.set(key, byMode);
    }
    byMode[mode] ??= this.addRegion(key, mode);
    return byMode[mode];
  }

  private addRegion(key: Region | number, mode: CodeMode): RegionSites<Region> {
    const region = typeof key === "number" ? undefined : key;
    const index = this.regions.length;
    const size = region?.size ?? 0;
    const row = index * RegionWord.Words;
    if (row === this.regionWords.length)
      this.regionWords = this.registers.grown(
        this.regionWords,
        4 * row + 64 * RegionWord.Words,
        DecoderI32.RegionsAddress,
      );
    this.regionWords[row + RegionWord.Size] =
      mode === CodeMode.Bits64 || mode === CodeMode.Bits32 ? Math.min(size, MAX_FAST_SIZE) : 0;
    this.regionWords[row + RegionWord.Is64] = mode === CodeMode.Bits64 ? 1 : 0;
    const startLow = region ? lowHalf(region.start) >>> 0 : 0;
    const startHigh = typeof key === "number" ? key : highHalf(key.start);
    this.regions.push({ index, region, mode, startLow, startHigh, size });
    return this.regions[index];
  }

  private intern(owner: RegionSites<Region>, offset: number): Site {
    const chain = chainOf(owner.index, offset);
    for (let known = ~this.chains[chain]; known >= 0; known = ~this.links[known])
      if (this.offsets[known] === offset && this.owners[known] === owner.index) return known;
    const site = this.registers.words[DecoderI32.SiteCount]++;
    if (site === this.low.length) this.grow(Math.max(2 * site, LARGE_CAPACITY));
    const sum = owner.startLow + offset;
    this.links[site] = this.chains[chain];
    this.chains[chain] = ~site;
    this.low[site] = sum;
    this.high[site] = owner.startHigh + Math.floor(sum / 2 ** 32);
    this.offsets[site] = offset;
    this.owners[site] = owner.index;
    return site;
  }

  private grow(capacity: number): void {
    const { registers } = this;
    this.low = registers.grown(this.low, capacity, DecoderI32.LowAddress);
    this.high = registers.grown(this.high, capacity, DecoderI32.HighAddress);
    this.offsets = registers.grown(this.offsets, capacity, DecoderI32.OffsetsAddress);
    this.owners = registers.grown(this.owners, capacity, DecoderI32.OwnersAddress);
    this.links = registers.grown(this.links, capacity, DecoderI32.LinksAddress);
  }
}

function chainOf(region: number, offset: number): number {
  const place = offset >> Interned.NeighbourShift;
  const index = place + Math.imul(region + (place >> Interned.IndexBits), Interned.RegionStride);
  return index & ((1 << Interned.IndexBits) - 1);
}
