// AssemblyScript. The small steps of a walk: time, rows and the return stack.

import { Block, Exit, Head, Returns } from "../code/block-layout";
import { RowKind } from "../flow/row-layout";
import { build } from "./builder.as";
import { DecoderF64, DecoderI32 } from "./registers";
import { blockAt } from "./sites.as";
import { double, setWord, word } from "./state.as";

export const DIRECT_EXITS = (1 << Exit.Jump) | (1 << Exit.Call);

/** Rows are as late as the last packet that a branch has used up. */
export function decide(): void {
  v128.store(8 * DecoderF64.Decided, v128.load(8 * DecoderF64.Now));
}

/** `left` counts down to `DecoderI32.Stop`. Returns it, or 0 to stop the walk once the rows are full. */
export function addRow(kind: RowKind, flags: i32, from: i32, to: i32, time: f64, left: i32): i32 {
  const row = word(DecoderI32.Rows);
  const executed = word(DecoderI32.Stop) - left;
  store<u8>(word(DecoderI32.KindsAddress) + row, kind);
  store<i32>(word(DecoderI32.FlagsAddress) + 4 * row, flags | word(DecoderI32.StateFlags));
  store<i32>(word(DecoderI32.FromAddress) + 4 * row, from);
  store<i32>(word(DecoderI32.ToAddress) + 4 * row, to);
  store<f64>(word(DecoderI32.TimesAddress) + 8 * row, time);
  store<f64>(word(DecoderI32.InstructionsAddress) + 8 * row, double(DecoderF64.InstructionsBefore) + <f64>executed);
  setWord(DecoderI32.Rows, row + 1);
  if (row + 1 !== word(DecoderI32.RowLimit)) return left;
  setWord(DecoderI32.Stop, executed);
  setWord(DecoderI32.End, 0);
  return 0;
}

export function flagsOf(block: i32): i32 {
  return (load<i32>(block) >> Head.FlagsShift) & Head.FlagsMask;
}

/** As `addRow`, for the branch that ends a block. */
export function addExit(block: i32, to: i32, time: f64, left: i32): i32 {
  return inline.always(
    addRow(RowKind.Branch, inline.always(flagsOf(block)), load<i32>(block, 4 * Block.Last), to, time, left),
  );
}

export function pushReturn(block: i32): void {
  const top = (word(DecoderI32.ReturnsTop) + 1) & (Returns.Entries - 1);
  const depth = word(DecoderI32.ReturnsDepth);
  store<i32>(word(DecoderI32.ReturnsAddress) + 4 * top, load<i32>(block, 4 * Block.Next));
  setWord(DecoderI32.ReturnsTop, top);
  setWord(DecoderI32.ReturnsDepth, depth + i32(depth < Returns.Entries));
}

export function popReturn(): void {
  setWord(DecoderI32.ReturnsTop, (word(DecoderI32.ReturnsTop) - 1) & (Returns.Entries - 1));
  setWord(DecoderI32.ReturnsDepth, word(DecoderI32.ReturnsDepth) - 1);
}

// The rest is for the rarer packets, and keeps the state in the registers.

/** Instructions that may run before the walk must stop, plus 1. */
export function instructionsLeft(): i32 {
  return word(DecoderI32.Stop) - word(DecoderI32.Executed);
}

/** Counts instructions, unless one of them is to be sampled. */
export function execute(count: i32): bool {
  if (count >= instructionsLeft()) return false;
  setWord(DecoderI32.Executed, word(DecoderI32.Executed) + count);
  return true;
}

export function currentBlock(): i32 {
  build(word(DecoderI32.Site));
  return blockAt(word(DecoderI32.Site));
}

/** Runs a block that ends in a jump or a call, unless it is another or something is unusual. */
export function takeDirectBranch(block: i32): bool {
  const head = load<i32>(block);
  const next = load<i32>(block, 4 * Block.Taken);
  if (((1 << (head & Head.ExitMask)) & DIRECT_EXITS) === 0 || next < 0) return false;
  if (!execute(head >>> Head.LengthShift)) return false;
  if ((head & Head.ExitMask) === Exit.Call) pushReturn(block);
  if (head & Head.Reported) addExit(block, next, double(DecoderF64.DecidedRowTime), instructionsLeft());
  setWord(DecoderI32.Site, next);
  return true;
}
