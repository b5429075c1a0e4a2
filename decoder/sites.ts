import type { Arena } from "./arena.js";
import { Cached } from "./block-layout.js";
import { type AddressSpace, CodeMode, type CodeRegion, highHalf, joinAddress, lowHalf } from "./code.js";
import { grown } from "./columns.js";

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
  readonly byOffset: Map<number, Site>;
}

export function spaceKey(space: AddressSpace, mode: CodeMode): number {
  return (space.id << 2) | mode;
}

export class SiteTable<Region extends CodeRegion = CodeRegion> {
  count = 0;
  low = new Int32Array(4096);
  high = new Int32Array(4096);
  private offsets = new Float64Array(4096);
  private readonly owners: RegionSites<Region>[] = [];
  /** Keyed by region. Unmapped addresses are grouped by their high half. */
  private readonly regions = new Map<Region | number, RegionSites<Region>[]>();
  /** Of fixed size, so that the look-up for a TIP packet is one hash and one cache line. The fast path reads it too. */
  cache: Int32Array = new Int32Array(Cached.Words << Cached.IndexBits);
  /**
   * For each region, the key of the space in which it was last found. An entry of the cache holds for that space, so
   * after an mmap or a switch of process one look-up revives all the entries of a region.
   */
  foundIn: Int32Array = new Int32Array(0);
  private regionCount = 0;
  private arena: Arena | undefined;

  constructor() {
    this.unmapped(0, 0);
  }

  find(space: AddressSpace<Region>, low: number, high: number, mode = CodeMode.Bits64): Site {
    if ((low | high) === 0) return NO_SITE;
    const { cache } = this;
    const key = spaceKey(space, mode);
    const entry = (Math.imul(low, Cached.Multiplier) >>> (32 - Cached.IndexBits)) * Cached.Words;
    if (this.isCached(entry, key, low, high)) return cache[entry + Cached.Site];
    const twin = entry ^ Cached.Words;
    if (this.isCached(twin, key, low, high)) return cache[twin + Cached.Site];
    const region = space.regionAt(joinAddress(low, high));
    if (!region) return this.unmapped(low, high);
    const owner = this.sitesOf(region, mode);
    this.foundIn[owner.index] = key;
    if (this.isCached(entry, key, low, high) || this.isCached(twin, key, low, high))
      return this.find(space, low, high, mode);
    const site = this.intern(owner, ((high - owner.startHigh) >>> 0) * 2 ** 32 + ((low >>> 0) - owner.startLow));
    for (let word = 0; word < Cached.Words; word++) cache[twin + word] = cache[entry + word];
    cache[entry + Cached.Region] = owner.index;
    cache[entry + Cached.Low] = low;
    cache[entry + Cached.High] = high;
    cache[entry + Cached.Site] = site;
    return site;
  }

  /** Moves what the fast path reads to where it can. */
  shareIn(arena: Arena): void {
    this.arena = arena;
    this.cache = arena.grown(this.cache, this.cache.length);
    this.foundIn = arena.grown(this.foundIn, this.foundIn.length);
  }

  findAddress(space: AddressSpace<Region>, address: bigint): Site {
    return this.find(space, lowHalf(address), highHalf(address));
  }

  /**
   * The site `distance` bytes from `site`. What lies outside the region depends on the address space, so there the
   * result is a negative link, `~placeholder`, to be looked up each time that it is followed.
   */
  near(site: Site, distance: number): Site {
    const owner = this.owners[site];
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
    return this.owners[site].region;
  }

  /** The distance from the start of the site's region. */
  offset(site: Site): number {
    return this.offsets[site];
  }

  mode(site: Site): CodeMode {
    return this.owners[site].mode;
  }

  /** The kernel has the upper half of the address space. */
  isKernel(site: Site): boolean {
    return this.high[site] < 0;
  }

  private isCached(entry: number, key: number, low: number, high: number): boolean {
    const { cache } = this;
    const isSameAddress = cache[entry + Cached.Low] === low && cache[entry + Cached.High] === high;
    return isSameAddress && this.foundIn[cache[entry + Cached.Region]] === key;
  }

  private sitesOf(key: Region | number, mode: CodeMode): RegionSites<Region> {
    let byMode = this.regions.get(key);
    if (!byMode) {
      byMode = [];
      this.regions.set(key, byMode);
    }
    const region = typeof key === "number" ? undefined : key;
    if (byMode[mode]) return byMode[mode];
    const index = this.regionCount++;
    if (index === this.foundIn.length)
      this.foundIn = this.arena?.grown(this.foundIn, 4 * index) ?? grown(this.foundIn, 4 * index + 64);
    byMode[mode] = {
      index,
      region,
      mode,
      startLow: region ? lowHalf(region.start) >>> 0 : 0,
      startHigh: typeof key === "number" ? key : highHalf(key.start),
      size: region?.size ?? 0,
      byOffset: new Map(),
    };
    return byMode[mode];
  }

  private intern(owner: RegionSites<Region>, offset: number): Site {
    const known = owner.byOffset.get(offset);
    if (known !== undefined) return known;
    const site = this.count++;
    if (site === this.low.length) {
      this.low = grown(this.low, site * 2);
      this.high = grown(this.high, site * 2);
      this.offsets = grown(this.offsets, site * 2);
    }
    const sum = owner.startLow + offset;
    this.low[site] = sum;
    this.high[site] = owner.startHigh + Math.floor(sum / 2 ** 32);
    this.offsets[site] = offset;
    this.owners.push(owner);
    owner.byOffset.set(offset, site);
    return site;
  }
}
