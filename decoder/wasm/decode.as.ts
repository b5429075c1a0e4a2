// AssemblyScript. It runs through the packets that make up nearly all of a trace, for as long as nothing unusual
// happens, and does just what `FlowDecoder` and `Walker` would. At anything else it stops before any harm, and they
// take over.
//
// `follow` is bound by the number of its instructions. So it calls nothing, which would cost it its registers, and asks
// for inlining, which Node 20 does not do. Its tests stand apart, since `&&` and `||` are compiled to arithmetic.

import { Block, Exit, Head } from "../code/block-layout";
import { PacketType } from "../packets/packet-type";
import { build, sizeAt } from "./builder.as";
import { takeCalibratingMtc, takeCyc, takeMtc } from "./clock.as";
import { addressInTip, bitsAt, isTip, MTC, NO_BITS, tipSize, tntSize } from "./packets.as";
import { takePause } from "./pauses.as";
import { takePsb } from "./psb.as";
import { DecoderF64, DecoderI32, State } from "./registers";
import { takeSample } from "./samples.as";
import { BLOCK_BYTES, blockAt, cachedSite, findSite } from "./sites.as";
import { double, notePacket, setDouble, setWord, word } from "./state.as";
import { addExit, DIRECT_EXITS, decide, execute, instructionsLeft, popReturn, pushReturn } from "./walk.as";

export { build, sizeAt };

/** In the head of any block but a jump or a conditional branch that gets no row. */
const NOT_SILENT = Head.Reported | (Head.ExitMask & ~Exit.Conditional);

/** Follows `first`, which are bits of the last packet, and then further packets. Returns the bits that it could not. */
function follow(first: u64): u64 {
  const blocks = word(DecoderI32.BlocksAddress);
  let at = word(DecoderI32.At);
  let block = blocks + BLOCK_BYTES * word(DecoderI32.Site);
  let left = word(DecoderI32.Stop) - word(DecoderI32.Executed);
  let bits = first;
  while (true) {
    if (bits === NO_BITS) {
      // Padding comes at random, so it is skipped without a branch.
      const start = at + (<i32>ctz(load<u64>(at)) >> 3);
      if (start >= word(DecoderI32.End)) break;
      at = start;
      const opcode = <i32>load<u8>(at);
      if (opcode === 0) continue;
      if (inline.always(isTip(opcode))) {
        const size = inline.always(tipSize(opcode));
        if (size === 0) break;
        const address = inline.always(addressInTip(at, opcode, size));
        const target = inline.always(cachedSite(address));
        if (target === 0) break;
        // The way from the kernel to user code has its own rule for the time.
        if ((address ^ load<i64>(8 * DecoderF64.Ip)) < 0) break;
        let head = load<i32>(block);
        for (; (1 << (head & Head.ExitMask)) & DIRECT_EXITS; head = load<i32>(block)) {
          const next = load<i32>(block, 4 * Block.Taken);
          if (next < 0) break;
          if (left <= head >>> Head.LengthShift) break;
          left -= head >>> Head.LengthShift;
          if (head & Exit.Call) inline.always(pushReturn(block));
          if (head & Head.Reported) left = inline.always(addExit(block, next, double(DecoderF64.DecidedRowTime), left));
          block = blocks + BLOCK_BYTES * next;
        }
        const exit = head & Head.ExitMask;
        if (left <= head >>> Head.LengthShift) break;
        if (exit !== Exit.Indirect) {
          if (exit === Exit.IndirectCall) inline.always(pushReturn(block));
          else if (exit !== Exit.Return) break;
          else if (word(DecoderI32.ReturnsDepth) > 0) inline.always(popReturn());
        }
        left -= head >>> Head.LengthShift;
        inline.always(decide());
        if (head & Head.Reported) left = inline.always(addExit(block, target, double(DecoderF64.RowTime), left));
        block = blocks + BLOCK_BYTES * target;
        store<i64>(8 * DecoderF64.Ip, address);
        setWord(DecoderI32.Previous, PacketType.Tip);
        at += size;
        continue;
      }
      if (opcode & 1) {
        // An MTC or a CYC, with luck.
        const executed = word(DecoderI32.Stop) - left;
        setWord(DecoderI32.Executed, executed);
        const size = opcode === MTC ? inline.always(takeMtc(at)) : opcode & 2 ? inline.always(takeCyc(at)) : 0;
        if (size === 0) break;
        left = word(DecoderI32.Stop) - executed;
        at += size;
        continue;
      }
      bits = inline.always(bitsAt(at, opcode));
      if (bits === NO_BITS) break;
      at += inline.always(tntSize(opcode));
      inline.always(notePacket(PacketType.Tnt));
    }
    store<u64>(8 * DecoderF64.AllBits, bits);
    do {
      const head = load<i32>(block);
      const rest = left - (head >>> Head.LengthShift);
      if (rest <= 0) break;
      // Jumps and conditional branches alternate unpredictably, so they share a path: the exit is the number of bits
      // used.
      let next = load<i32>(block + 4 * <i32>(bits >> 63), 4 * Block.Next);
      if ((head & NOT_SILENT) === 0) {
        if (next < 0) break;
        bits <<= <u64>(head & Exit.Conditional);
        left = rest;
        block = blocks + BLOCK_BYTES * next;
        continue;
      }
      const exit = head & Head.ExitMask;
      let isReported = head & Head.Reported;
      if (exit === Exit.Return) {
        next = load<i32>(word(DecoderI32.ReturnsAddress) + 4 * word(DecoderI32.ReturnsTop));
        if ((next | (word(DecoderI32.ReturnsDepth) - 1) | ~(<i32>(bits >> 32))) < 0) break;
        inline.always(popReturn());
        bits <<= 1;
      } else if (exit === Exit.Call) {
        next = load<i32>(block, 4 * Block.Taken);
        if (next < 0) break;
        inline.always(pushReturn(block));
      } else {
        if (exit > Exit.Conditional || next < 0) break;
        isReported = i32(<i32>(bits >> 63) >= exit);
        bits <<= <u64>exit;
      }
      left = rest;
      if (isReported) {
        const time = double(
          select(DecoderF64.DecidedRowTime, DecoderF64.RowTime, bits === load<u64>(8 * DecoderF64.AllBits)),
        );
        left = inline.always(addExit(block, next, time, left));
      }
      block = blocks + BLOCK_BYTES * next;
    } while (bits !== NO_BITS);
    if (bits !== NO_BITS) break;
    inline.always(decide());
  }
  if (bits !== NO_BITS && bits !== load<u64>(8 * DecoderF64.AllBits)) decide();
  setWord(DecoderI32.At, at);
  setWord(DecoderI32.Site, <u32>(block - blocks) / BLOCK_BYTES);
  setWord(DecoderI32.Executed, word(DecoderI32.Stop) - left);
  return bits;
}

/** Takes padding and timing packets, and with `skipsBits` TNT packets too. */
function skip(skipsBits: bool): void {
  let at = word(DecoderI32.At);
  for (let size = 1; size !== 0 && at < word(DecoderI32.End); at += size) {
    const opcode = <i32>load<u8>(at);
    if (opcode === 0) size = 1;
    else if (opcode === MTC) size = word(DecoderI32.Previous) === PacketType.Cyc ? takeCalibratingMtc(at) : takeMtc(at);
    else if ((opcode & 3) === 3) size = takeCyc(at);
    else if (skipsBits && (opcode & 1) === 0 && bitsAt(at, opcode) !== NO_BITS) {
      inline.always(notePacket(PacketType.Tnt));
      size = tntSize(opcode);
    } else size = 0;
  }
  setWord(DecoderI32.At, at);
}

/** The size of the next packet if that is a TIP with an address, and may be taken. */
function nextTipSize(): i32 {
  const opcode = <i32>load<u8>(word(DecoderI32.At));
  return word(DecoderI32.At) < word(DecoderI32.End) && isTip(opcode) ? tipSize(opcode) : 0;
}

/** For an indirect branch among the bits of a TNT packet, whose TIP comes after that. */
function takeDeferredTip(): bool {
  const head = load<i32>(blockAt(word(DecoderI32.Site)));
  const exit = head & Head.ExitMask;
  if (exit !== Exit.Indirect && exit !== Exit.IndirectCall) return false;
  skip(false);
  const at = word(DecoderI32.At);
  const size = nextTipSize();
  if (size === 0) return false;
  const address = addressInTip(at, load<u8>(at), size);
  const target = findSite(address);
  if (target === 0 || !execute(head >>> Head.LengthShift)) return false;
  const block = blockAt(word(DecoderI32.Site));
  if (exit === Exit.IndirectCall) pushReturn(block);
  if (head & Head.Reported) addExit(block, target, double(DecoderF64.DecidedRowTime), instructionsLeft());
  store<i64>(8 * DecoderF64.Ip, address);
  setWord(DecoderI32.At, at + size);
  setWord(DecoderI32.Site, target);
  setWord(DecoderI32.Previous, PacketType.Tip);
  setWord(DecoderI32.DefersTips, 1);
  return true;
}

/** Deals with what `follow` stopped at, unless that is unusual. */
function clearTheWay(bits: u64): bool {
  if (bits !== NO_BITS) return build(word(DecoderI32.Site)) || takeSample(bits) || takeDeferredTip();
  const at = word(DecoderI32.At);
  const size = nextTipSize();
  if (size === 0) {
    do skip(false);
    while (takePause() || takePsb());
    return word(DecoderI32.State) === State.Following && word(DecoderI32.At) !== at;
  }
  const address = addressInTip(at, load<u8>(at), size);
  return cachedSite(address) === 0 ? findSite(address) !== 0 : build(word(DecoderI32.Site)) || takeSample(bits);
}

export function run(): void {
  let bits = NO_BITS;
  if (word(DecoderI32.State) !== State.Following) skip(word(DecoderI32.State) === State.Lost);
  else for (bits = follow(bits); clearTheWay(bits); ) bits = follow(bits);
  const bitsLeft = 63 - ctz(bits);
  setWord(DecoderI32.BitsLeft, <i32>bitsLeft);
  setDouble(DecoderF64.Bits, <f64>((bits >> 1) >> (63 - bitsLeft)));
}
