// AssemblyScript. Takes the packets with which an interrupt or a system call leaves the traced code, and with which the
// thread comes back, as `FlowStateMachine` would. Each function returns whether it took its packet. If not, it may have
// gone part of the way.

import { Block, Exit, Head } from "../code/block-layout";
import { BranchFlag } from "../code/branch-flags";
import { RowKind } from "../flow/row-layout";
import { PacketType } from "../packets/packet-type";
import { instructionsUpTo, sizeAt } from "./builder.as";
import { reschedule, sinceClock } from "./counter.as";
import { addressInTip, DISABLE, isEnable, isFup, tipSize } from "./packets.as";
import { DecoderF64, DecoderI32, State } from "./registers";
import { addressOf, findSite, near, siteNearby } from "./sites.as";
import { double, notePacket, setDouble, setWord, word } from "./state.as";
import {
  addRow,
  currentBlock,
  decide,
  execute,
  flagsOf,
  instructionsLeft,
  popReturn,
  pushReturn,
  takeDirectBranch,
} from "./walk.as";

/** As `Walker.followTo`. */
export function followTo(address: i64): bool {
  while (addressOf(word(DecoderI32.Site)) !== address) {
    const site = word(DecoderI32.Site);
    const block = currentBlock();
    if ((load<i32>(block) & Head.ExitMask) >= Exit.Endless) return false;
    const distance = address - addressOf(site);
    if (<u32>distance <= <u32>(addressOf(load<i32>(block, 4 * Block.Last)) - addressOf(site))) {
      const count = instructionsUpTo(site, <i32>distance);
      const inside = count === 0 ? 0 : near(site, distance);
      if (inside === 0 || !execute(count)) return false;
      setWord(DecoderI32.Site, inside);
    } else if (!takeDirectBranch(block)) return false;
  }
  return true;
}

function takeInterrupt(address: i64): bool {
  // After a MODE.Exec a FUP starts no branch, and before a VM entry it may not (SKD022), which `sizeAt` does not know.
  if (word(DecoderI32.Previous) === PacketType.ModeExec || !followTo(address) || sizeAt(word(DecoderI32.Site)) === 0)
    return false;
  setWord(DecoderI32.State, State.Interrupted);
  return true;
}

/** Returns the flags of the branch that leaves the traced code, or 0. */
function followToExit(): i32 {
  let block = currentBlock();
  while (takeDirectBranch(block)) block = currentBlock();
  const exit = load<i32>(block) & Head.ExitMask;
  if (exit !== Exit.Indirect && exit !== Exit.IndirectCall && exit !== Exit.Return) return 0;
  if (!execute(load<i32>(block) >>> Head.LengthShift)) return 0;
  if (exit === Exit.IndirectCall) pushReturn(block);
  else if (exit === Exit.Return && word(DecoderI32.ReturnsDepth) > 0) popReturn();
  setWord(DecoderI32.Site, load<i32>(block, 4 * Block.Last));
  return flagsOf(block);
}

function takeDisable(): bool {
  const flags = word(DecoderI32.State) === State.Interrupted ? BranchFlag.Branch | BranchFlag.Async : followToExit();
  if (flags === 0) return false;
  decide();
  addRow(
    RowKind.Branch,
    flags | BranchFlag.TraceEnd,
    word(DecoderI32.Site),
    0,
    double(DecoderF64.RowTime),
    instructionsLeft(),
  );
  setWord(DecoderI32.State, State.Disabled);
  setWord(DecoderI32.WasPaused, 1);
  setDouble(DecoderF64.TimeLimit, Infinity);
  return true;
}

/** As `Clock.estimate`, for the instructions since the last timing packet. */
function estimate(): f64 {
  const count = sinceClock(word(DecoderI32.Executed));
  const isKnown = double(DecoderF64.Ratio) !== 0 && double(DecoderF64.NominalRatio) !== 0;
  return isKnown ? floor((2 * count * double(DecoderF64.NominalRatio)) / double(DecoderF64.Ratio)) : 2 * count;
}

function takeEnable(address: i64): bool {
  const time = double(DecoderF64.Now) + (address >= 0 ? estimate() : 0);
  if (time >= double(DecoderF64.Horizon)) return false;
  // Interrupts strike anywhere, and would push the targets of branches out of the cache.
  const nearby = siteNearby(address);
  const site = nearby !== 0 ? nearby : findSite(address);
  if (site === 0) return false;
  reschedule();
  setDouble(DecoderF64.Estimated, max(time, double(DecoderF64.Estimated)));
  setDouble(DecoderF64.RowTime, max(time, double(DecoderF64.RowTime)));
  decide();
  addRow(
    RowKind.Branch,
    BranchFlag.Branch | BranchFlag.TraceBegin,
    0,
    site,
    double(DecoderF64.RowTime),
    instructionsLeft(),
  );
  setWord(DecoderI32.Site, site);
  setWord(DecoderI32.State, State.Following);
  setDouble(DecoderF64.TimeLimit, double(DecoderF64.Horizon));
  return true;
}

function takeWithAddress(at: i32, opcode: i32, size: i32): bool {
  const mode = word(DecoderI32.State);
  const address = addressInTip(at, opcode, size);
  const isTaken =
    mode === State.Following
      ? isFup(opcode) && takeInterrupt(address)
      : mode === State.Disabled && isEnable(opcode) && takeEnable(address);
  if (isTaken) store<i64>(8 * DecoderF64.Ip, address);
  return isTaken;
}

/** Takes the next packet if it is a step in leaving the traced code or in coming back. */
export function takePause(): bool {
  const at = word(DecoderI32.At);
  if (word(DecoderI32.TakesPauses) === 0 || at >= word(DecoderI32.End)) return false;
  const opcode = <i32>load<u8>(at);
  const size = opcode === DISABLE ? 1 : tipSize(opcode);
  const isTaken =
    opcode === DISABLE
      ? word(DecoderI32.State) !== State.Disabled && takeDisable()
      : size !== 0 && takeWithAddress(at, opcode, size);
  if (!isTaken) return false;
  setWord(DecoderI32.At, at + size);
  notePacket(opcode === DISABLE ? PacketType.TipDisable : isFup(opcode) ? PacketType.Fup : PacketType.TipEnable);
  return true;
}
