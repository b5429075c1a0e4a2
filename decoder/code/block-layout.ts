// Shared with the WebAssembly fast path, whose compiler reads this file too. So it holds nothing but enums.

/** How a block ends, by what the trace must say for the walk to go on. WebAssembly relies on the values. */
export const enum Exit {
  /** Nothing. This is also the exit of a block that just runs into the next. */
  Jump,
  /** One TNT bit. */
  Conditional,
  /** One TNT bit if it is compressed, else a TIP. */
  Return,
  /** Nothing. */
  Call,
  /** A TIP. */
  Indirect,
  IndirectCall,
  /** A direct branch from which direct branches lead round in a circle. Only an interrupt gets out of that. */
  Endless,
  /** There is no block. */
  None,
}

/** A block is four words, so that following a TNT bit touches one cache line. */
export const enum Block {
  /** See `Head`. */
  Head,
  /** A link to the instruction after the block, or to a jump's target. A negative link is `~site`, to be looked up. */
  Next,
  /** A link to the target of a direct branch. It follows `Next`, so that a TNT bit selects between the two. */
  Taken,
  /** The site of the last instruction. */
  Last,
  Words,
}

export const enum Head {
  ExitMask = 7,
  /** The branch gets a row when it is taken. */
  Reported = 8,
  FlagsShift = 4,
  FlagsMask = 0xfff,
  /** The length in instructions. */
  LengthShift = 16,
  Unbuilt = 0x17,
  Unreadable = 0x27,
  /** The real head is kept aside, so that the fast path stops at the block. */
  Watched = 0x37,
}

export const enum Shape {
  /** In instructions. */
  MaxLength = 1024,
  /** What a jump skips to announce an emulated PTWRITE. */
  PtwriteMarkSize = 16,
}

/** What the fast path knows of a region in one mode. */
export const enum Region {
  /** The key of the last space that showed it whole. After an mmap, one look-up so revives all its cached sites. */
  FoundIn,
  /** How far from its start the fast path may build blocks. */
  Size,
  Is64,
  Words = 4,
}

/**
 * The table of all sites, by region and offset. Each entry starts a chain of sites, whose links are `~site`, or 0 at
 * the end. Code that is met together lies together, so neighbours share a chain, and a look-up seldom misses the cache.
 */
export const enum Interned {
  NeighbourShift = 5,
  IndexBits = 18,
  RegionStride = 0x3779b1,
}

/** An entry of the cache of code. A page is read with the start of the next, so that no instruction is cut. */
export const enum Page {
  Region,
  Number,
  /** How many of its bytes could be read. */
  Length,
  Words,
  Shift = 12,
  Overlap = 16,
  Bytes = (1 << Shift) + Overlap,
  /** Few, since each worker has its own. Behind them are the pages that all workers share, so a miss costs only a copy. */
  Slots = 512,
  RegionStride = 83,
}

/** An entry of the cache from addresses to sites. An address may be in the entry that it hashes to, or in its twin. */
export const enum Cached {
  Low,
  High,
  /** The space in which the site was last found. */
  SpaceKey,
  Site,
  Words,
  IndexBits = 15,
  Multiplier = 0x61c88647,
}

export const enum Returns {
  Entries = 64,
}
