// AssemblyScript. A stride is what a packet does from a site on, up to and including the first block that pushes, pops
// or gets a row. It is worked out once, so that all its blocks cost one look-up and no branch that is hard to predict.

import { Block, Exit, Head } from "../block-layout";
import { Limit, Stride, Token, Word } from "./registers";
import { word } from "./state.as";

/** Builds the block at a site, which may move the table. */
declare function buildBlock(site: i32): void;

/** Keeps a stride's length far from overflowing. */
const MAX_BLOCKS = 64;

export function keyOf(site: i32, token: i32): i32 {
  return (site << Token.Width) | token;
}

/** The address of the only entry that can hold the key. */
export function entryOf(key: i32): i32 {
  return word(Word.StridesAddress) + Stride.Bytes * ((key * Stride.Multiplier) >>> (32 - Stride.IndexBits));
}

function builtBlock(site: i32): i32 {
  if (load<i32>(word(Word.BlocksAddress) + 4 * Block.Words * site) === Head.Unbuilt) buildBlock(site);
  return word(Word.BlocksAddress) + 4 * Block.Words * site;
}

/** Whether the token says where such a block goes. */
function canLeave(exit: Exit, token: i32, bit: i32): bool {
  if (exit === Exit.Jump || exit === Exit.Call) return true;
  if (token === Token.Tip) return exit !== Exit.Conditional && exit < Exit.Endless;
  return exit === Exit.Conditional || (exit === Exit.Return && bit === 1);
}

function withoutFirstBit(token: i32, bitCount: i32): i32 {
  const mark = 1 << (bitCount - 1);
  return bitCount === 1 ? Token.Spent : mark | (token & (mark - 1));
}

/** Adds a block to the stride in `entry`. Returns false if the stride is at its end, with or without that block. */
function extend(entry: i32, block: i32): bool {
  const head = load<i32>(block);
  const exit = head & Head.ExitMask;
  const token = <i32>load<u8>(entry, Stride.Rest);
  const bitCount = 31 - clz(token);
  const bit = (token >> (bitCount - 1)) & 1;
  const isDirect = exit === Exit.Jump || exit === Exit.Call;
  const isTaken = exit !== Exit.Conditional || bit === 1;
  const hasLink = isDirect || exit === Exit.Conditional;
  const next = hasLink ? load<i32>(block + 4 * i32(isTaken), 4 * Block.Next) : 0;
  if (!canLeave(exit, token, bit) || next < 0) return false;
  const rest = isDirect ? token : token === Token.Tip ? Token.Spent : withoutFirstBit(token, bitCount);
  const depthChange = exit === Exit.Call || exit === Exit.IndirectCall ? 1 : exit === Exit.Return ? -1 : 0;
  const rows = i32(isTaken && (head & Head.Reported) !== 0);
  store<i32>(entry, load<i32>(entry, Stride.Length) + (head >>> Head.LengthShift), Stride.Length);
  store<i32>(entry, next, Stride.Next);
  store<i32>(entry, load<i32>(block, 4 * Block.Next), Stride.Link);
  store<i32>(entry, load<i32>(block, 4 * Block.Last), Stride.Last);
  store<u16>(entry, (head >> Head.FlagsShift) & Head.FlagsMask, Stride.Flags);
  store<u8>(entry, rest, Stride.Rest);
  store<i8>(entry, depthChange, Stride.DepthChange);
  store<u8>(entry, rows, Stride.Rows);
  store<u8>(entry, i32(!hasLink), Stride.IsIndirect);
  if (!isDirect) store<u8>(entry, 1, Stride.UsesPacket);
  return rest !== Token.Spent && depthChange === 0 && rows === 0;
}

export function makeStride(entry: i32, site: i32, token: i32): void {
  store<i32>(entry, 0, Stride.Key);
  store<i32>(entry, 0, Stride.Length);
  store<i32>(entry, site, Stride.Next);
  store<u8>(entry, token, Stride.Rest);
  store<u8>(entry, 0, Stride.UsesPacket);
  for (let count = 0; count < MAX_BLOCKS && extend(entry, builtBlock(load<i32>(entry, Stride.Next))); count++);
  // A stride without a block is made too long to take, which leaves its packet to the walker.
  if (load<i32>(entry, Stride.Length) === 0) store<i32>(entry, Limit.Instructions, Stride.Length);
  store<i32>(entry, keyOf(site, token), Stride.Key);
}
