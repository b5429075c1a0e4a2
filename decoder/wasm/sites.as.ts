// AssemblyScript. Reads and adds to the table of sites, as `SiteTable` would.

import { Block, Cached, Interned, Region } from "../code/block-layout";
import { cacheTarget } from "./host.as";
import { DecoderI32 } from "./registers";
import { setWord, word } from "./state.as";

export const BLOCK_BYTES = 4 * Block.Words;
const ENTRY_BYTES = 4 * Cached.Words;

export function blockAt(site: i32): i32 {
  return word(DecoderI32.BlocksAddress) + BLOCK_BYTES * site;
}

export function addressOf(site: i32): i64 {
  const high = <i64>load<u32>(word(DecoderI32.HighAddress) + 4 * site);
  return (high << 32) | <i64>load<u32>(word(DecoderI32.LowAddress) + 4 * site);
}

/** The size of the instruction at a site, or 0 if no block has ended with it. */
export function knownSizeOf(site: i32): i32 {
  return site < word(DecoderI32.SiteCapacity) ? load<u8>(word(DecoderI32.SizesAddress) + site) : 0;
}

export function offsetOf(site: i32): f64 {
  return load<f64>(word(DecoderI32.OffsetsAddress) + 8 * site);
}

export function regionOf(site: i32): i32 {
  return load<i32>(word(DecoderI32.OwnersAddress) + 4 * site);
}

export function regionWord(region: i32, index: Region): i32 {
  return load<i32>(word(DecoderI32.RegionsAddress) + 4 * (Region.Words * region + index));
}

function chainOf(region: i32, offset: i32): i32 {
  const place = offset >> Interned.NeighbourShift;
  const index = place + (region + (place >> Interned.IndexBits)) * Interned.RegionStride;
  return word(DecoderI32.InternedAddress) + 4 * (index & ((1 << Interned.IndexBits) - 1));
}

/** The site `distance` bytes from `site`, or 0 if either lies outside the region or the blocks have no room for it. */
export function near(site: i32, distance: i64): i32 {
  const region = regionOf(site);
  const size = <u64>regionWord(region, Region.Size);
  const start = <i64>offsetOf(site);
  if (<u64>start >= size || <u64>(start + distance) >= size) return 0;
  const offset = <i32>(start + distance);
  const chain = chainOf(region, offset);
  for (let known = ~load<i32>(chain); known >= 0; known = ~load<i32>(word(DecoderI32.LinksAddress) + 4 * known)) {
    if (offsetOf(known) === <f64>offset && regionOf(known) === region)
      return known < word(DecoderI32.SiteCapacity) ? known : 0;
  }
  const fresh = word(DecoderI32.SiteCount);
  if (fresh >= word(DecoderI32.SiteCapacity)) return 0;
  const address = addressOf(site) + distance;
  setWord(DecoderI32.SiteCount, fresh + 1);
  store<i32>(word(DecoderI32.LinksAddress) + 4 * fresh, load<i32>(chain));
  store<i32>(chain, ~fresh);
  store<i32>(word(DecoderI32.LowAddress) + 4 * fresh, <i32>address);
  store<i32>(word(DecoderI32.HighAddress) + 4 * fresh, <i32>(address >> 32));
  store<f64>(word(DecoderI32.OffsetsAddress) + 8 * fresh, <f64>offset);
  store<i32>(word(DecoderI32.OwnersAddress) + 4 * fresh, region);
  return fresh;
}

function firstEntryFor(address: i64): i32 {
  return word(DecoderI32.CacheAddress) + ENTRY_BYTES * ((<i32>address * Cached.Multiplier) >>> (32 - Cached.IndexBits));
}

/** The entry of the cache that has an address, or 0. */
function entryOf(address: i64): i32 {
  const entry = inline.always(firstEntryFor(address));
  if (load<i64>(entry, 4 * Cached.Low) === address) return entry;
  return load<i64>(entry ^ ENTRY_BYTES, 4 * Cached.Low) === address ? entry ^ ENTRY_BYTES : 0;
}

/** The site of an address, or 0 if the cache lacks it. */
export function cachedSite(address: i64): i32 {
  const entry = inline.always(entryOf(address));
  if (entry === 0) return 0;
  return load<i32>(entry, 4 * Cached.SpaceKey) === word(DecoderI32.SpaceKey) ? load<i32>(entry, 4 * Cached.Site) : 0;
}

function isInSpace(site: i32): bool {
  return regionWord(regionOf(site), Region.FoundIn) === word(DecoderI32.SpaceKey);
}

/** The site of an address in the region of the current one, or 0. */
export function siteNearby(address: i64): i32 {
  const site = word(DecoderI32.Site);
  return isInSpace(site) && address !== 0 ? near(site, address - addressOf(site)) : 0;
}

/** The site of an address, which is in the cache afterwards. Returns 0 if it is not mapped. */
export function findSite(address: i64): i32 {
  const cached = cachedSite(address);
  if (cached !== 0) return cached;
  let entry = entryOf(address);
  const known = entry === 0 ? 0 : load<i32>(entry, 4 * Cached.Site);
  const site = isInSpace(known) ? known : siteNearby(address);
  if (site === 0) {
    cacheTarget(<i32>address, <i32>(address >> 32));
    return cachedSite(address);
  }
  if (entry === 0) {
    entry = firstEntryFor(address);
    v128.store(entry ^ ENTRY_BYTES, v128.load(entry));
  }
  store<i64>(entry, address, 4 * Cached.Low);
  store<i32>(entry, word(DecoderI32.SpaceKey), 4 * Cached.SpaceKey);
  store<i32>(entry, site, 4 * Cached.Site);
  return site;
}
