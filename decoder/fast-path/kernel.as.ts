// AssemblyScript. It runs through the packets that make up nearly all of a trace, for as long as nothing unusual happens,
// and does just what `FlowDecoder` and `Walker` would. At anything else it stops before any harm, and they take over.
// Node 20 does not inline WebAssembly functions, so it is asked for where the compiler would not do it by itself.

import { Cached, Returns } from "../block-layout";
import { Mode, Real, Seen, Stride, Token, Word } from "./registers";
import { real, setReal, setWord, word } from "./state.as";
import { entryOf, keyOf, makeStride } from "./strides.as";
import { takeCyc, takeMtc } from "./timing.as";

/** Looks an address up in the current space, which may move the tables. */
declare function findSite(low: i32, high: i32): i32;

function isCached(entry: i32, low: i32, high: i32): bool {
  const key = load<i32>(word(Word.FoundInAddress) + 4 * load<i32>(entry, 4 * Cached.Region)) ^ word(Word.SpaceKey);
  return (key | (load<i32>(entry, 4 * Cached.Low) ^ low) | (load<i32>(entry, 4 * Cached.High) ^ high)) === 0;
}

function siteAt(low: i32, high: i32): i32 {
  const index = (low * Cached.Multiplier) >>> (32 - Cached.IndexBits);
  const entry = word(Word.CacheAddress) + 4 * Cached.Words * index;
  if (inline.always(isCached(entry, low, high))) return load<i32>(entry, 4 * Cached.Site);
  const twin = word(Word.CacheAddress) + 4 * Cached.Words * (index ^ 1);
  return inline.always(isCached(twin, low, high)) ? load<i32>(twin, 4 * Cached.Site) : findSite(low, high);
}

/** Takes the address of the TIP at `at`, and returns its site, or 0 if the packet is for the walker. */
function readTip(at: i32, opcode: i32): i32 {
  const payload = load<i32>(at, 1);
  const low = select(payload, (word(Word.IpLow) & ~0xffff) | (payload & 0xffff), opcode >= 0x40);
  const high = select(<i32>load<i16>(at, 5), word(Word.IpHigh), opcode >= 0x60);
  // The way from the kernel to user code has its own rule for the time.
  if ((high ^ word(Word.IpHigh)) < 0) return 0;
  // Should the walker have to read the packet again, it comes to the same address.
  setWord(Word.IpLow, low);
  setWord(Word.IpHigh, high);
  return inline.always(siteAt(low, high));
}

/** The next token of the long TNT packet at `at`. */
function readLongTnt(at: i32): i32 {
  const payload = load<u64>(at) >> 16;
  const before = word(Word.LongBits) > 0 ? word(Word.LongBits) : 63 - <i32>clz(payload);
  const count = min(before, Token.Width - 1);
  setWord(Word.LongBits, before - count);
  return (1 << count) | (<i32>(payload >> <u64>(before - count)) & ((1 << count) - 1));
}

function addRow(row: i32, stride: i32, to: i32, executed: i32): void {
  const decided = real(Real.Decided);
  const earliest = real(Real.Floor);
  store<u8>(word(Word.KindsAddress) + row, 0);
  store<i32>(word(Word.FlagsAddress) + 4 * row, <i32>load<u16>(stride, Stride.Flags) | word(Word.StateFlags));
  store<i32>(word(Word.FromAddress) + 4 * row, load<i32>(stride, Stride.Last));
  store<i32>(word(Word.ToAddress) + 4 * row, to);
  // biome-ignore lint/complexity/useMathMinMax: WebAssembly's maximum is slow, as it minds NaN and -0
  store<f64>(word(Word.TimesAddress) + 8 * row, decided < earliest ? earliest : decided);
  store<f64>(word(Word.InstructionsAddress) + 8 * row, real(Real.InstructionsBefore) + <f64>executed);
}

/**
 * Follows a token stride by stride, and returns what is left of it. `target` is the site of a TIP, or else 0.
 * Calls, returns and other strides alternate unpredictably, so all take the same path: what a stride does not push is
 * stored above the top of the stack.
 */
function follow(first: i32, target: i32): i32 {
  let token = first;
  do {
    const key = inline.always(keyOf(word(Word.Site), token));
    const stride = inline.always(entryOf(key));
    if (load<i32>(stride, Stride.Key) !== key) makeStride(stride, word(Word.Site), token);
    const executed = word(Word.Executed) + load<i32>(stride, Stride.Length);
    const row = word(Word.Rows);
    const top = word(Word.ReturnsTop);
    const change = <i32>load<i8>(stride, Stride.DepthChange);
    const depth = word(Word.ReturnsDepth) + change;
    const indirect = target > 0 ? target : load<i32>(word(Word.ReturnsAddress) + 4 * top);
    const next = select(indirect, load<i32>(stride, Stride.Next), load<u8>(stride, Stride.IsIndirect));
    if (executed >= word(Word.Stop) || row >= word(Word.RowLimit) || (target === 0 && (next | depth) < 0)) break;
    store<i32>(word(Word.ReturnsAddress) + 4 * ((top + 1) & (Returns.Slots - 1)), load<i32>(stride, Stride.Link));
    setWord(Word.ReturnsTop, (top + change) & (Returns.Slots - 1));
    setWord(Word.ReturnsDepth, min(max(depth, 0), Returns.Entries));
    setReal(Real.Decided, real(Real.Decided + <i32>load<u8>(stride, Stride.UsesPacket)));
    setWord(Word.Site, next);
    setWord(Word.Executed, executed);
    if (load<u8>(stride, Stride.Rows)) {
      inline.always(addRow(row, stride, next, executed));
      setWord(Word.Rows, row + 1);
    }
    token = load<u8>(stride, Stride.Rest);
  } while (token !== Token.Spent);
  return token;
}

/** Leaves the rest of a TNT packet to the walker, and returns the address of the next packet. */
function leaveBits(at: i32, token: i32): i32 {
  const longBits = <u64>word(Word.LongBits);
  const count = token === Token.Spent ? 0 : 31 - clz(token);
  const bits = ((<u64>(token & ((1 << count) - 1))) << longBits) | ((load<u64>(at) >> 16) & ((1 << longBits) - 1));
  setWord(Word.BitsLeft, count + <i32>longBits);
  setReal(Real.Bits, <f64>bits);
  return longBits > 0 ? at + 8 : at;
}

export function run(): void {
  const mode = word(Word.Mode);
  let at = word(Word.At);
  let token: i32 = Token.Spent;
  setWord(Word.LongBits, 0);
  while (at < word(Word.End) && token === Token.Spent) {
    const opcode = <i32>load<u8>(at);
    let seen = Seen.Other;
    if ((opcode & 1) === 0 && opcode > 2) {
      if (mode === Mode.Disabled) break;
      if (mode === Mode.Following) token = inline.always(follow(opcode >> 1, 0));
      at += 1;
      seen = Seen.Tnt;
    } else if (opcode === 0x59) {
      if (word(Word.Previous) === Seen.Cyc || !inline.always(takeMtc(load<u8>(at, 1), word(Word.Executed)))) break;
      at += 2;
    } else if ((opcode & 0x9f) === 0x0d && opcode >= 0x20) {
      const target = mode === Mode.Following ? inline.always(readTip(at, opcode)) : 0;
      if (target <= 0 || inline.always(follow(Token.Tip, target)) !== Token.Spent) break;
      at += 1 + 2 * (opcode >> 5);
    } else if (opcode === 0) {
      at += 1;
      continue;
    } else if ((opcode & 3) === 3) {
      const second = select(<i32>load<u8>(at, 1), 0, opcode & 4);
      // The bytes of an overflow packet may be just that, in the middle of a CYC (SKD007).
      if (second & 1 || load<u16>(at, 1) === 0xf302) break;
      if (!inline.always(takeCyc((opcode >> 3) | (second << 4), word(Word.Executed)))) break;
      at += 1 + ((opcode >> 2) & 1);
      seen = Seen.Cyc;
    } else if (mode !== Mode.Disabled && load<u16>(at) === 0xa302 && load<u64>(at) >> 17 !== 0) {
      if (mode === Mode.Following) token = follow(readLongTnt(at), 0);
      if (word(Word.LongBits) === 0) at += 8;
      seen = Seen.Tnt;
    } else break;
    setWord(Word.Previous, seen);
  }
  setWord(Word.At, leaveBits(at, token));
}
