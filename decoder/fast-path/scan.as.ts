// AssemblyScript. Splits the trace into packets, and looks up the targets of TIPs. The kinds of packet alternate
// unpredictably, so all take the same path, with masks from a table. That also lets several look-ups be under way at once.

import { Cached } from "../block-layout";
import { Area, Mark, Token, Trait, Word } from "./registers";
import { word } from "./state.as";

export const MTC = 0x59;

export function isShortTnt(opcode: i32): bool {
  return (opcode & 1) === 0 && opcode > 2;
}

export function isLongTnt(at: i32): bool {
  return load<u16>(at) === 0xa302 && load<u64>(at) >> 17 !== 0;
}

export function isCyc(opcode: i32): bool {
  return (opcode & 3) === 3;
}

/** Only those with 16, 32 or 48 bits of address, of which the last are sign-extended. */
export function isTip(opcode: i32): bool {
  return (opcode & 0x9f) === 0x0d && opcode >= 0x20;
}

/** A CYC packet may be longer, but then the fast path stops at it. */
function sizeOf(opcode: i32): i32 {
  if (isTip(opcode)) return 1 + 2 * (opcode >> 5);
  if (isCyc(opcode)) return 1 + ((opcode >> 2) & 1);
  return opcode === MTC ? 2 : i32(opcode === 0 || isShortTnt(opcode));
}

export function learnTraits(): void {
  for (let opcode = 0; opcode < 256; opcode++) {
    const trait = Area.Traits + Trait.Bytes * opcode;
    store<u8>(opcode, sizeOf(opcode), Area.Sizes);
    store<u8>(trait, isShortTnt(opcode) ? opcode >> 1 : Token.None, Trait.Token);
    store<u8>(trait, opcode === 0 ? 0 : Mark.Bytes, Trait.MarkBytes);
    if (!isTip(opcode)) continue;
    store<i32>(trait, opcode >= 0x40 ? -1 : 0xffff, Trait.LowMask);
    store<i32>(trait, opcode >= 0x60 ? -1 : 0, Trait.HighMask);
    store<i32>(trait, -1, Trait.AimMask);
  }
}

export function indexOfAddress(low: i32): i32 {
  return (low * Cached.Multiplier) >>> (32 - Cached.IndexBits);
}

/** The site in an entry of the cache of addresses, or 0 if that is for another address. */
export function cachedSite(index: i32, low: i32, high: i32): i32 {
  const entry = word(Word.CacheAddress) + 4 * Cached.Words * index;
  const key = load<i32>(word(Word.FoundInAddress) + 4 * load<i32>(entry, 4 * Cached.Region)) ^ word(Word.SpaceKey);
  const difference = key | (load<i32>(entry, 4 * Cached.Low) ^ low) | (load<i32>(entry, 4 * Cached.High) ^ high);
  return select(0, load<i32>(entry, 4 * Cached.Site), difference);
}

function setPlace(mark: i32, at: i32, low: i32, high: i32): void {
  store<i32>(mark, at, Mark.At);
  store<i32>(mark, low, Mark.IpLow);
  store<i32>(mark, high, Mark.IpHigh);
}

/** Cuts the packet into tokens, and returns the mark after theirs. */
function markLongTnt(first: i32, at: i32, low: i32, high: i32): i32 {
  const payload = load<u64>(at) >> 16;
  let mark = first;
  for (let left = 63 - <i32>clz(payload); left > 0; mark += Mark.Bytes) {
    const count = min(left, Token.MaxBits);
    left -= count;
    store<i32>(mark, (1 << count) | (<i32>(payload >> <u64>left) & ((1 << count) - 1)), Mark.Aim);
    inline.always(setPlace(mark, at, low, high));
  }
  return mark;
}

/** Marks the packets from `Word.At` until `end` or an unusual one. Returns the mark that stands for that end. */
export function scan(end: i32): i32 {
  let at = word(Word.At);
  let low = word(Word.IpLow);
  let high = word(Word.IpHigh);
  let mark: i32 = Area.Marks;
  while (at < end) {
    const opcode = <i32>load<u8>(at);
    const size = <i32>load<u8>(opcode, Area.Sizes);
    if (size === 0) {
      if (!inline.always(isLongTnt(at))) break;
      mark = inline.always(markLongTnt(mark, at, low, high));
      at += 8;
      continue;
    }
    const trait = Trait.Bytes * opcode;
    inline.always(setPlace(mark, at, low, high));
    const highChange = (high ^ <i32>load<i16>(at, 5)) & load<i32>(trait, Area.Traits + Trait.HighMask);
    low ^= (low ^ load<i32>(at, 1)) & load<i32>(trait, Area.Traits + Trait.LowMask);
    high ^= highChange;
    const site = inline.always(cachedSite(inline.always(indexOfAddress(low)), low, high));
    const mask = load<i32>(trait, Area.Traits + Trait.AimMask) & ~(highChange >> 31);
    const aim = select((site << Token.Width) | Token.Tip, site, site) & mask;
    store<i32>(mark, aim | <i32>load<u8>(trait, Area.Traits + Trait.Token), Mark.Aim);
    mark += <i32>load<u8>(trait, Area.Traits + Trait.MarkBytes);
    at += size;
  }
  store<i32>(mark, 0, Mark.Aim);
  inline.always(setPlace(mark, at, low, high));
  return mark;
}
