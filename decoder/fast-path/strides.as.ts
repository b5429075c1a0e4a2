// AssemblyScript. A stride is what a packet does from a site on, up to and including the first block that pushes, pops
// or gets a row. It is worked out once, so that all its blocks cost one look-up and no branch that is hard to predict.

import { Block, Exit, Head } from "../block-layout";
import { Area, Note, StackMove, Stride, StrideHash, Token, Word } from "./registers";
import { setWord, word } from "./state.as";

/** Builds the block at a site, which may move the table. */
declare function buildBlock(site: i32): void;

/** The successor of a stride without a block, whose packet is for the walker. */
const NOWHERE = -1;
const SPENT = 1 << 31;

export function keyOf(site: i32, token: i32): i32 {
  return (site << Token.Width) | token;
}

/** The only entry that can hold the key. */
export function indexOf(key: i32): i32 {
  return ((key * StrideHash.Multiplier) >>> (32 - StrideHash.MaxBits)) & word(Word.StrideMask);
}

export function blockAt(site: i32): i32 {
  return word(Word.BlocksAddress) + 4 * Block.Words * site;
}

// Sets of exits, with one bit for each.
const DIRECT = (1 << Exit.Jump) | (1 << Exit.Call);
const CALLS = (1 << Exit.Call) | (1 << Exit.IndirectCall);
const LINKED = DIRECT | (1 << Exit.Conditional);
const BY_TAKEN_BIT = LINKED | (1 << Exit.Return);
const BY_TIP = DIRECT | (1 << Exit.Return) | (1 << Exit.Indirect) | (1 << Exit.IndirectCall);

function countMiss(): void {
  const mask = word(Word.StrideMask);
  const isCrowded = word(Word.Misses) > mask;
  setWord(Word.Misses, isCrowded ? 0 : word(Word.Misses) + 1);
  if (isCrowded) setWord(Word.StrideMask, (2 * mask + 1) & ((1 << StrideHash.MaxBits) - 1));
}

/** Returns false if the cache has that stride already. */
export function makeStride(key: i32): bool {
  if (load<i32>(Stride.Bytes * inline.always(indexOf(key)), Area.Strides + Stride.Key) === key) return false;
  countMiss();
  const isTip = (key & Token.Mask) === Token.Tip;
  // The token's bits, the next one highest, and below them a 1. A TIP counts as one bit.
  const first = isTip ? 3 << 30 : ((key << 1) | 1) << clz(key & Token.Mask);
  let bits = first;
  let site = key >> Token.Width;
  let last = 0;
  let length = 0;
  let move = StackMove.Stay;
  let hasRow = false;
  while (bits !== SPENT && move === StackMove.Stay && !hasRow) {
    if (load<i32>(inline.always(blockAt(site))) === Head.Unbuilt) buildBlock(site);
    const block = inline.always(blockAt(site));
    const head = load<i32>(block);
    const exit = 1 << (head & Head.ExitMask);
    const isTaken = i32(bits < 0) | i32(exit !== 1 << Exit.Conditional);
    const next = select(load<i32>(block + 4 * isTaken, 4 * Block.Next), 0, exit & LINKED);
    const possible = select(BY_TIP, select(BY_TAKEN_BIT, LINKED, bits < 0), isTip);
    if ((exit & possible) === 0 || next < 0 || length + (head >>> Head.LengthShift) > Stride.MaxLength) break;
    length += head >>> Head.LengthShift;
    bits <<= i32((exit & DIRECT) === 0);
    move = StackMove.Stay + i32((exit & CALLS) !== 0) - i32(exit === 1 << Exit.Return);
    hasRow = ((isTaken * Head.Reported) & head) !== 0;
    last = site;
    site = next;
  }
  const count = 31 - ctz(bits);
  const rest = count === 0 ? Token.None : isTip ? Token.Tip : (1 << count) | (bits >>> (32 - count));
  const index = inline.always(indexOf(key));
  const entry = Area.Strides + Stride.Bytes * index;
  store<i32>(4 * index, last === 0 ? NOWHERE : keyOf(site, rest), Area.Successors);
  store<i32>(entry, key, Stride.Key);
  store<i32>(entry, move === StackMove.Pop ? 0 : load<i32>(blockAt(last), 4 * Block.Next), Stride.Link);
  store<i32>(entry, keyOf(last, hasRow ? Note.Bytes : 0), Stride.Row);
  store<u16>(entry, length, Stride.Length);
  store<u8>(entry, move, Stride.Move);
  store<u8>(entry, i32(bits !== first), Stride.UsesPacket);
  return true;
}
