// AssemblyScript. It runs through the packets that make up nearly all of a trace, for as long as nothing unusual happens,
// and does just what `FlowDecoder` and `Walker` would. At anything else it stops before any harm, and they take over.
// Node 20 does not inline WebAssembly functions, so it is asked for where the compiler would not do it by itself.

import { Block, Cached, Exit, Head, Region, Returns } from "../block-layout";
import { build } from "./builder.as";
import { siteAt } from "./host.as";
import { Limit, Mode, Real, Seen, Word } from "./registers";
import { real, setReal, setWord, word } from "./state.as";

export { build };

/** TNT bits are kept at the top of a word, followed by a 1. This is what is left when all are used. */
const NO_BITS: u64 = (<u64>1) << 63;

function addRow(block: i32, to: i32, decided: f64, executed: i32): void {
  const row = word(Word.Rows);
  const earliest = real(Real.Floor);
  const flags = (load<i32>(block) >> Head.FlagsShift) & Head.FlagsMask;
  store<u8>(word(Word.KindsAddress) + row, 0);
  store<i32>(word(Word.FlagsAddress) + 4 * row, flags | word(Word.StateFlags));
  store<i32>(word(Word.FromAddress) + 4 * row, load<i32>(block, 4 * Block.Last));
  store<i32>(word(Word.ToAddress) + 4 * row, to);
  store<f64>(word(Word.TimesAddress) + 8 * row, decided < earliest ? earliest : decided);
  store<f64>(word(Word.InstructionsAddress) + 8 * row, real(Real.InstructionsBefore) + <f64>executed);
  setWord(Word.Rows, row + 1);
  // Full rows stop the walk at its next block, and end the run.
  if (row + 1 === word(Word.RowLimit)) {
    setWord(Word.Stop, 0);
    setWord(Word.End, 0);
  }
}

function pushReturn(link: i32): void {
  const top = (word(Word.ReturnsTop) + 1) & (Returns.Entries - 1);
  const depth = word(Word.ReturnsDepth);
  store<i32>(word(Word.ReturnsAddress) + 4 * top, link);
  setWord(Word.ReturnsTop, top);
  setWord(Word.ReturnsDepth, depth + i32(depth < Returns.Entries));
}

function popReturn(): void {
  setWord(Word.ReturnsTop, (word(Word.ReturnsTop) - 1) & (Returns.Entries - 1));
  setWord(Word.ReturnsDepth, word(Word.ReturnsDepth) - 1);
}

function isCached(entry: i32, low: i32, high: i32): bool {
  const region = word(Word.RegionsAddress) + 4 * Region.Words * load<i32>(entry, 4 * Cached.Region);
  const key = load<i32>(region, 4 * Region.FoundIn) ^ word(Word.SpaceKey);
  return (key | (load<i32>(entry, 4 * Cached.Low) ^ low) | (load<i32>(entry, 4 * Cached.High) ^ high)) === 0;
}

function siteOf(low: i32, high: i32): i32 {
  const index = (low * Cached.Multiplier) >>> (32 - Cached.IndexBits);
  const entry = word(Word.CacheAddress) + 4 * Cached.Words * index;
  if (inline.always(isCached(entry, low, high))) return load<i32>(entry, 4 * Cached.Site);
  const twin = word(Word.CacheAddress) + 4 * Cached.Words * (index ^ 1);
  return isCached(twin, low, high) ? load<i32>(twin, 4 * Cached.Site) : siteAt(low, high);
}

/** Takes the time of a timing packet, unless that reaches the limit. */
function moveClock(time: f64): bool {
  if (time >= real(Real.TimeLimit)) return false;
  const executed = word(Word.Executed);
  if (time > real(Real.Now)) setReal(Real.Now, time);
  setWord(Word.ExecutedAtClock, executed);
  const untilSample = real(Real.SampleTime) - real(Real.Now);
  if (untilSample < Infinity) setWord(Word.Stop, <i32>min<f64>(<f64>executed + untilSample, Limit.Instructions));
  return true;
}

function takeMtc(payload: i32): bool {
  const periods = real(Real.MtcPeriods) + <f64>(((payload - word(Word.LastMtc) - 1) & word(Word.MtcMask)) + 1);
  const scaled = periods * real(Real.MtcNumerator);
  const denominator = real(Real.MtcDenominator);
  if (!moveClock(real(Real.MtcOrigin) + (denominator === 1 ? scaled : floor(scaled / denominator)))) return false;
  setReal(Real.MtcPeriods, periods);
  setWord(Word.LastMtc, payload);
  setWord(Word.MtcMask, 0xff);
  return true;
}

function takeCyc(count: i32): bool {
  const cycles = real(Real.Cycles) + <f64>count;
  if (!moveClock(real(Real.CycleOrigin) + floor(cycles * real(Real.TicksPerCycle)))) return false;
  setReal(Real.Cycles, cycles);
  return true;
}

/** Follows direct branches to the one that the TIP at `at` is for, and takes it. Returns false if it could not. */
function takeTip(at: i32, opcode: i32): bool {
  const payload = load<i32>(at, 1);
  const low = select(payload, (word(Word.IpLow) & ~0xffff) | (payload & 0xffff), opcode >= 0x40);
  const high = select(<i32>load<i16>(at, 5), word(Word.IpHigh), opcode >= 0x60);
  // The way from the kernel to user code has its own rule for the time.
  if ((high ^ word(Word.IpHigh)) < 0 || (low | high) === 0) return false;
  const target = inline.always(siteOf(low, high));
  let isDirect = true;
  while (isDirect) {
    const block = word(Word.BlocksAddress) + 4 * Block.Words * word(Word.Site);
    const head = load<i32>(block);
    const exit = head & Head.ExitMask;
    const executed = word(Word.Executed) + (head >>> Head.LengthShift);
    isDirect = exit === Exit.Jump || exit === Exit.Call;
    const next = isDirect ? load<i32>(block, 4 * Block.Taken) : target;
    if (executed >= word(Word.Stop) || next < 0 || exit === Exit.Conditional || exit >= Exit.Endless) return false;
    if (exit === Exit.Call || exit === Exit.IndirectCall) pushReturn(load<i32>(block, 4 * Block.Next));
    else if (exit === Exit.Return && word(Word.ReturnsDepth) > 0) popReturn();
    if (!isDirect) setReal(Real.Decided, real(Real.Now));
    if (head & Head.Reported) inline.always(addRow(block, next, real(Real.Decided), executed));
    setWord(Word.Site, next);
    setWord(Word.Executed, executed);
  }
  setWord(Word.IpLow, low);
  setWord(Word.IpHigh, high);
  return true;
}

/** Follows TNT bits, and returns those that it could not. */
function takeBits(all: u64): u64 {
  const blocks = word(Word.BlocksAddress);
  let site = word(Word.Site);
  let executed = word(Word.Executed);
  let bits = all;
  do {
    const block = blocks + 4 * Block.Words * site;
    const head = load<i32>(block);
    const exit = head & Head.ExitMask;
    const total = executed + (head >>> Head.LengthShift);
    const bit = <i32>(bits >> 63);
    let isReported = head & Head.Reported;
    let next = 0;
    if (total >= word(Word.Stop)) break;
    if (exit <= Exit.Conditional) {
      // These two alternate unpredictably, so they share a path that has no branch: `exit` is the number of bits used.
      next = load<i32>(block + 4 * bit, 4 * Block.Next);
      if (next < 0) break;
      isReported = select(isReported, 0, bit >= exit);
      bits <<= <u64>exit;
    } else if (exit === Exit.Return) {
      next = load<i32>(word(Word.ReturnsAddress) + 4 * word(Word.ReturnsTop));
      if (next < 0 || bit === 0 || word(Word.ReturnsDepth) === 0) break;
      popReturn();
      bits <<= 1;
    } else if (exit === Exit.Call) {
      next = load<i32>(block, 4 * Block.Taken);
      if (next < 0) break;
      pushReturn(load<i32>(block, 4 * Block.Next));
    } else break;
    if (isReported) inline.always(addRow(block, next, real(select(Real.Decided, Real.Now, bits === all)), total));
    site = next;
    executed = total;
  } while (bits !== NO_BITS);
  if (bits !== all) setReal(Real.Decided, real(Real.Now));
  setWord(Word.Site, site);
  setWord(Word.Executed, executed);
  return bits;
}

function isTip(opcode: i32): bool {
  return (opcode & 0x9f) === 0x0d && opcode >= 0x20;
}

/** Returns the bits of the last packet that it could not follow. */
function takePackets(): u64 {
  const mode = word(Word.Mode);
  let at = word(Word.At);
  let bits = NO_BITS;
  while (at < word(Word.End) && bits === NO_BITS) {
    const opcode = <i32>load<u8>(at);
    let payload = <u64>opcode;
    let seen = Seen.Other;
    if ((opcode & 1) === 0 && opcode > 2) {
      if (mode === Mode.Disabled) break;
      at += 1;
      seen = Seen.Tnt;
    } else if (opcode === 0x59) {
      if (word(Word.Previous) === Seen.Cyc || !takeMtc(load<u8>(at, 1))) break;
      at += 2;
    } else if (inline.always(isTip(opcode))) {
      if (mode !== Mode.Following || !inline.always(takeTip(at, opcode))) break;
      at += 1 + 2 * (opcode >> 5);
    } else if (opcode === 0) {
      at += 1;
      continue;
    } else if ((opcode & 3) === 3) {
      const second = select(<i32>load<u8>(at, 1), 0, opcode & 4);
      // The bytes of an overflow packet may be just that, in the middle of a CYC (SKD007).
      if (second & 1 || load<u16>(at, 1) === 0xf302 || !takeCyc((opcode >> 3) | (second << 4))) break;
      at += 1 + ((opcode >> 2) & 1);
      seen = Seen.Cyc;
    } else if (mode !== Mode.Disabled && load<u16>(at) === 0xa302 && load<u64>(at) >> 17 !== 0) {
      payload = load<u64>(at) >> 15;
      at += 8;
      seen = Seen.Tnt;
    } else break;
    setWord(Word.Previous, seen);
    if (seen === Seen.Tnt && mode === Mode.Following)
      bits = inline.always(takeBits((payload | 1) << (clz(payload) + 1)));
  }
  setWord(Word.At, at);
  return bits;
}

/** Whether the packet at which `takePackets` stopped leads through the current block. */
function isWalking(bits: u64): bool {
  if (word(Word.Mode) !== Mode.Following) return false;
  return bits !== NO_BITS || (word(Word.At) < word(Word.End) && isTip(load<u8>(word(Word.At))));
}

export function run(): void {
  let bits = takePackets();
  // Blocks are built out here, since a call in the hot loops would cost them their registers.
  while (isWalking(bits) && build(word(Word.Site))) {
    if (bits !== NO_BITS) bits = takeBits(bits);
    if (bits === NO_BITS) bits = takePackets();
  }
  const bitsLeft = 63 - ctz(bits);
  setWord(Word.BitsLeft, <i32>bitsLeft);
  setReal(Real.Bits, <f64>((bits >> 1) >> (63 - bitsLeft)));
}
