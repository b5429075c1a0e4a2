// AssemblyScript. A stride is what a packet does from a site on, up to and including the first block that pushes, pops
// or gets a row. It is worked out once, so that all its blocks cost one look-up and no branch that is hard to predict.

import { Block, Exit, Head } from "../block-layout";
import { Area, Note, Real, StackMove, Stride, StrideHash, Token, Word } from "./registers";
import { word } from "./state.as";

/** Builds the block at a site, which may move the table. */
declare function buildBlock(site: i32): void;

/** The successor of a stride without a block, whose packet is for the walker. */
const NOWHERE = -1;

export function keyOf(site: i32, token: i32): i32 {
  return (site << Token.Width) | token;
}

/** The only entry that can hold the key. */
export function indexOf(key: i32): i32 {
  return (key * StrideHash.Multiplier) >>> (32 - StrideHash.IndexBits);
}

export function blockAt(site: i32): i32 {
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
  return bitCount === 1 ? Token.None : mark | (token & (mark - 1));
}

function moveOf(exit: Exit): StackMove {
  if (exit === Exit.Call || exit === Exit.IndirectCall) return StackMove.Push;
  return exit === Exit.Return ? StackMove.Pop : StackMove.Stay;
}

/** Adds the block that `key` names to a stride. Returns the key of the next, or 0 if the stride is at its end. */
function extend(index: i32, key: i32): i32 {
  const entry = Area.Strides + Stride.Bytes * index;
  const site = key >> Token.Width;
  const token = key & Token.Mask;
  if (load<i32>(blockAt(site)) === Head.Unbuilt) buildBlock(site);
  const block = blockAt(site);
  const head = load<i32>(block);
  const exit = head & Head.ExitMask;
  const bitCount = 31 - clz(token);
  const bit = (token >> (bitCount - 1)) & 1;
  const isDirect = exit === Exit.Jump || exit === Exit.Call;
  const isTaken = exit !== Exit.Conditional || bit === 1;
  const next = isDirect || exit === Exit.Conditional ? load<i32>(block + 4 * i32(isTaken), 4 * Block.Next) : 0;
  const length = <i32>load<u16>(entry, Stride.Length) + (head >>> Head.LengthShift);
  if (!canLeave(exit, token, bit) || next < 0 || length > Stride.MaxLength) return 0;
  const rest = isDirect ? token : token === Token.Tip ? Token.None : withoutFirstBit(token, bitCount);
  const move = moveOf(exit);
  const hasRow = isTaken && (head & Head.Reported) !== 0;
  store<i32>(4 * index, keyOf(next, rest), Area.Successors);
  store<i32>(entry, move === StackMove.Pop ? 0 : load<i32>(block, 4 * Block.Next), Stride.Link);
  store<i32>(entry, keyOf(site, hasRow ? Note.Bytes : 0), Stride.Row);
  store<u16>(entry, length, Stride.Length);
  store<u8>(entry, move, Stride.Move);
  if (!isDirect) store<u8>(entry, 8 * Real.Now, Stride.Time);
  return rest !== Token.None && move === StackMove.Stay && !hasRow ? keyOf(next, rest) : 0;
}

/** Returns false if the cache has that stride already. */
export function makeStride(key: i32): bool {
  const index = indexOf(key);
  const entry = Area.Strides + Stride.Bytes * index;
  if (load<i32>(entry, Stride.Key) === key) return false;
  store<i32>(4 * index, NOWHERE, Area.Successors);
  store<u16>(entry, 0, Stride.Length);
  store<u8>(entry, 8 * Real.Decided, Stride.Time);
  for (let next = key; next !== 0; ) next = extend(index, next);
  store<i32>(entry, key, Stride.Key);
  return true;
}
