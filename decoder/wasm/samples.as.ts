// AssemblyScript. Gives the row for an instruction that is due, as `Walker.execute` would.

import { Block, Exit, Head } from "../code/block-layout";
import { RowKind } from "../flow/row-layout";
import { siteOfInstruction } from "./builder.as";
import { sampled } from "./counter.as";
import { NO_BITS } from "./packets.as";
import { DecoderF64, DecoderI32 } from "./registers";
import { blockAt } from "./sites.as";
import { double, word } from "./state.as";
import { addRow, decide, flagsOf, instructionsLeft } from "./walk.as";

/** Whether a block is sure to run now, with these bits of a TNT packet or else with a TIP. */
function fits(exit: Exit, bits: u64): bool {
  if (exit === Exit.Jump || exit === Exit.Call) return true;
  if (bits === NO_BITS) return exit === Exit.Return || exit === Exit.Indirect || exit === Exit.IndirectCall;
  return exit === Exit.Conditional || (exit === Exit.Return && <i64>bits < 0 && word(DecoderI32.ReturnsDepth) > 0);
}

/** The block that gets rows only because its branch was the last to be sampled, or 0. */
let sampledSite = 0;

/** If the blocks kept their rows, every hot jump would in time have them. */
function reportUntilNextSample(site: i32): void {
  if (load<i32>(blockAt(site)) & Head.Reported) return;
  if (sampledSite !== 0) store<i32>(blockAt(sampledSite), load<i32>(blockAt(sampledSite)) & ~Head.Reported);
  store<i32>(blockAt(site), load<i32>(blockAt(site)) | Head.Reported);
  sampledSite = site;
}

/** Samples the current block if it has the next sample, before it runs. Returns whether it did. */
export function takeSample(bits: u64): bool {
  const block = blockAt(word(DecoderI32.Site));
  const head = load<i32>(block);
  const exit = head & Head.ExitMask;
  const due = word(DecoderI32.Stop);
  const place = instructionsLeft();
  const isDue =
    double(DecoderF64.Due) === double(DecoderF64.InstructionsBefore) + <f64>due && word(DecoderI32.End) !== 0;
  if (!isDue || place < 1 || place > head >>> Head.LengthShift || !fits(exit, bits)) return false;
  const isLast = place === head >>> Head.LengthShift;
  const site = isLast ? load<i32>(block, 4 * Block.Last) : siteOfInstruction(word(DecoderI32.Site), place - 1);
  if (site === 0) return false;
  const flags = isLast ? flagsOf(block) : 0;
  if (isLast && exit !== Exit.Jump && exit !== Exit.Call) decide();
  // The sample of a branch shows its target, and only a row for the branch can tell that.
  if (flags !== 0) reportUntilNextSample(word(DecoderI32.Site));
  addRow(RowKind.Instruction, flags, site, 0, double(DecoderF64.DecidedRowTime), 0);
  sampled(due);
  return true;
}
