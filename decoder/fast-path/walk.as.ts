// AssemblyScript. The small steps of a walk: time, rows and the return stack.

import { Block, Exit, Head, Returns } from "../block-layout";
import { RowKind } from "../row-layout";
import { build } from "./builder.as";
import { Real, Word } from "./registers";
import { blockAt } from "./sites.as";
import { real, setWord, word } from "./state.as";

export const DIRECT_EXITS = (1 << Exit.Jump) | (1 << Exit.Call);

/** Rows are as late as the last packet that a branch has used up. */
export function decide(): void {
  v128.store(8 * Real.Decided, v128.load(8 * Real.Now));
}

/** `left` counts down to `Word.Stop`. Returns it, or 0 to stop the walk once the rows are full. */
export function addRow(kind: RowKind, flags: i32, from: i32, to: i32, time: f64, left: i32): i32 {
  const row = word(Word.Rows);
  const executed = word(Word.Stop) - left;
  store<u8>(word(Word.KindsAddress) + row, kind);
  store<i32>(word(Word.FlagsAddress) + 4 * row, flags | word(Word.StateFlags));
  store<i32>(word(Word.FromAddress) + 4 * row, from);
  store<i32>(word(Word.ToAddress) + 4 * row, to);
  store<f64>(word(Word.TimesAddress) + 8 * row, time);
  store<f64>(word(Word.InstructionsAddress) + 8 * row, real(Real.InstructionsBefore) + <f64>executed);
  setWord(Word.Rows, row + 1);
  if (row + 1 !== word(Word.RowLimit)) return left;
  setWord(Word.Stop, executed);
  setWord(Word.End, 0);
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
  const top = (word(Word.ReturnsTop) + 1) & (Returns.Entries - 1);
  const depth = word(Word.ReturnsDepth);
  store<i32>(word(Word.ReturnsAddress) + 4 * top, load<i32>(block, 4 * Block.Next));
  setWord(Word.ReturnsTop, top);
  setWord(Word.ReturnsDepth, depth + i32(depth < Returns.Entries));
}

export function popReturn(): void {
  setWord(Word.ReturnsTop, (word(Word.ReturnsTop) - 1) & (Returns.Entries - 1));
  setWord(Word.ReturnsDepth, word(Word.ReturnsDepth) - 1);
}

// The rest is for the rarer packets, and keeps the state in the registers.

/** Instructions that may run before the walk must stop, plus 1. */
export function instructionsLeft(): i32 {
  return word(Word.Stop) - word(Word.Executed);
}

/** Counts instructions, unless one of them is to be sampled. */
export function execute(count: i32): bool {
  if (count >= instructionsLeft()) return false;
  setWord(Word.Executed, word(Word.Executed) + count);
  return true;
}

export function currentBlock(): i32 {
  build(word(Word.Site));
  return blockAt(word(Word.Site));
}

/** Runs a block that ends in a jump or a call, unless it is another or something is unusual. */
export function takeDirectBranch(block: i32): bool {
  const head = load<i32>(block);
  const next = load<i32>(block, 4 * Block.Taken);
  if (((1 << (head & Head.ExitMask)) & DIRECT_EXITS) === 0 || next < 0) return false;
  if (!execute(head >>> Head.LengthShift)) return false;
  if ((head & Head.ExitMask) === Exit.Call) pushReturn(block);
  if (head & Head.Reported) addExit(block, next, real(Real.DecidedRowTime), instructionsLeft());
  setWord(Word.Site, next);
  return true;
}
