// AssemblyScript. Takes a PSB+ that restates what is known already, apart from the time, as `FlowDecoder.onPsb` would.
// There is one for every few kilobytes of trace, which in JavaScript would make up half of all that a worker runs.

import { Exit, Head } from "../code/block-layout";
import { PacketType } from "../packets/packet-type";
import { alignCrystal, mayTakeTsc, takeTsc } from "./clock.as";
import { addressAfter, isFup, tipSize } from "./packets.as";
import { followTo } from "./pauses.as";
import { DecoderF64, DecoderI32, Limit, State } from "./registers";
import { double, notePacket, setWord, word } from "./state.as";
import { currentBlock, decide } from "./walk.as";

const PSB_SIZE = 16;
const TSC = 0x19;
const MODE = 0x99;
/** Two-byte opcodes, as they are loaded. */
const PSB = 0x8202;
const PSB_END = 0x2302;
const TMA = 0x7302;
const CBR = 0x0302;
const MODE_LEAF = 0xe0;
const TRANSACTION_LEAF = 0x20;
/** The bits of a MODE's payload that give the mode or the state of a transaction. */
const MODE_BITS = 3;

/** Where the packets that matter lie in the last PSB+, or 0. */
let fup = 0;
let tsc = 0;
let tma = 0;

function restatesMode(payload: i32): bool {
  const meaning = payload & (MODE_LEAF | MODE_BITS);
  return meaning === TRANSACTION_LEAF || meaning === (word(DecoderI32.SpaceKey) & MODE_BITS);
}

/** The size of a packet of a PSB+, or 0 if it is unusual or says something new. */
function notePart(at: i32): i32 {
  const opcode = <i32>load<u8>(at);
  if (opcode === 0) return 1;
  if (opcode === MODE) return restatesMode(load<u8>(at, 1)) ? 2 : 0;
  if (load<u16>(at) === CBR) return <f64>load<u8>(at, 2) === double(DecoderF64.Ratio) ? 4 : 0;
  if (opcode === TSC && tsc === 0) {
    tsc = at;
    return 8;
  }
  if (load<u16>(at) === TMA && tsc !== 0 && tma === 0) {
    tma = at;
    return 7;
  }
  if (!isFup(opcode) || fup !== 0) return 0;
  fup = at;
  return tipSize(opcode);
}

/** Returns the address after the PSB+ at `start`, or 0 unless there is an ordinary one. */
function preview(start: i32): i32 {
  if (!i16x8.all_true(i16x8.eq(v128.load(start), i16x8.splat(<i16>PSB)))) return 0;
  fup = tsc = tma = 0;
  const end = min(word(DecoderI32.End), start + Limit.Lookahead);
  for (let at = start + PSB_SIZE, size = 1; size !== 0 && at < end; at += size) {
    if (load<u16>(at) === PSB_END) return fup !== 0 && tsc !== 0 ? at + 2 : 0;
    size = notePart(at);
  }
  return 0;
}

/** Returns whether it took the next packets. If not, it may have walked part of the way to their address. */
export function takePsb(): bool {
  const at = word(DecoderI32.At);
  const mayTake = word(DecoderI32.TakesPauses) !== 0 && at < word(DecoderI32.PsbLimit);
  const end = mayTake && word(DecoderI32.State) === State.Following ? preview(at) : 0;
  if (end === 0 || !mayTakeTsc(tsc)) return false;
  const address = addressAfter(0, fup, load<u8>(fup), tipSize(load<u8>(fup)));
  if (!followTo(address) || (load<i32>(currentBlock()) & Head.ExitMask) === Exit.None) return false;
  takeTsc(tsc);
  if (tma !== 0) alignCrystal(tma);
  decide();
  store<i64>(8 * DecoderF64.Ip, address);
  setWord(DecoderI32.ReturnsDepth, 0);
  setWord(DecoderI32.DefersTips, 0);
  setWord(DecoderI32.At, end);
  notePacket(PacketType.PsbEnd);
  return true;
}
