// AssemblyScript. Splits the trace into packets, and looks up the targets of TIPs. The kinds of packet alternate
// unpredictably, so all take the same path, by tables. The look-ups come afterwards, where several can be under way at once.

import { Cached } from "../block-layout";
import { Area, Mark, Reading, Tip, Token, Trait, Word } from "./registers";
import { setWord, word } from "./state.as";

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
    store<u8>(opcode, sizeOf(opcode), Trait.Size);
    store<u8>(opcode, isShortTnt(opcode) ? opcode >> 1 : Token.None, Trait.Token);
    store<u8>(opcode, isTip(opcode) || isShortTnt(opcode) ? Mark.Bytes : 0, Trait.MarkBytes);
    store<u8>(opcode, opcode === MTC || isCyc(opcode) ? Reading.Bytes : 0, Trait.ReadingBytes);
    store<u8>(opcode, isTip(opcode) ? Tip.Bytes : 0, Trait.TipBytes);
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

/** Cuts the packet into tokens, and returns the mark after theirs. */
function markLongTnt(first: i32, at: i32, reading: i32): i32 {
  const payload = load<u64>(at) >> 16;
  let mark = first;
  for (let left = 63 - <i32>clz(payload); left > 0; mark += Mark.Bytes) {
    const count = min(left, Token.MaxBits);
    left -= count;
    store<i32>(mark, (1 << count) | (<i32>(payload >> <u64>left) & ((1 << count) - 1)), Mark.Aim);
    store<i32>(mark, at, Mark.At);
    store<i32>(mark, reading, Mark.Reading);
  }
  return mark;
}

/** Gives each TIP its target, if that is in the first place where the cache may have it. */
function aimTips(end: i32): void {
  let low = word(Word.IpLow);
  let high = word(Word.IpHigh);
  for (let tip: i32 = Area.Tips; ; tip += Tip.Bytes) {
    store<i32>(tip, low, Tip.IpLow);
    store<i32>(tip, high, Tip.IpHigh);
    if (tip === end) break;
    const mark = load<i32>(tip, Tip.Mark);
    const at = load<i32>(mark, Mark.At);
    const opcode = <i32>load<u8>(at);
    const before = high;
    low = select(load<i32>(at, 1), (low & ~0xffff) | <i32>load<u16>(at, 1), opcode >= 0x40);
    high = select(<i32>load<i16>(at, 5), high, opcode >= 0x60);
    const site = inline.always(cachedSite(inline.always(indexOfAddress(low)), low, high));
    if (site === 0) continue;
    if ((high ^ before) >= 0) store<i32>(mark, (site << Token.Width) | Token.Tip, Mark.Aim);
  }
}

export function endMarks(mark: i32, at: i32, reading: i32): void {
  store<i32>(mark, 0, Mark.Aim);
  store<i32>(mark, at, Mark.At);
  store<i32>(mark, reading, Mark.Reading);
}

/** Marks the packets from `Word.At` until `end` or an unusual one. Returns the mark that stands for that end. */
export function scan(end: i32): i32 {
  let at = word(Word.At);
  let mark: i32 = Area.Marks;
  let tip: i32 = Area.Tips;
  let reading: i32 = Area.Readings;
  while (at < end) {
    const opcode = <i32>load<u8>(at);
    const size = <i32>load<u8>(opcode, Trait.Size);
    if (size === 0) {
      if (!inline.always(isLongTnt(at))) break;
      mark = inline.always(markLongTnt(mark, at, reading));
      at += 8;
      continue;
    }
    store<i32>(mark, load<u8>(opcode, Trait.Token), Mark.Aim);
    store<i32>(mark, at, Mark.At);
    store<i32>(mark, reading, Mark.Reading);
    store<i32>(tip, mark, Tip.Mark);
    store<i32>(reading, at, Reading.Bytes + Reading.At);
    store<i32>(reading, mark, Reading.Bytes + Reading.Mark);
    reading += <i32>load<u8>(opcode, Trait.ReadingBytes);
    mark += <i32>load<u8>(opcode, Trait.MarkBytes);
    tip += <i32>load<u8>(opcode, Trait.TipBytes);
    at += size;
  }
  endMarks(mark, at, reading);
  store<i32>(tip, mark, Tip.Mark);
  aimTips(tip);
  setWord(Word.Tip, Area.Tips);
  return mark;
}

/** The record of the first TIP that does not come before `mark`. The marks that are asked for must not go back. */
export function tipFrom(mark: i32): i32 {
  let tip = word(Word.Tip);
  while (load<i32>(tip, Tip.Mark) < mark) tip += Tip.Bytes;
  setWord(Word.Tip, tip);
  return tip;
}
