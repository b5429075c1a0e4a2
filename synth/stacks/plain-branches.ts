// The stack engine's fast path. It gives the same result as the rules in stack-engine.ts, for the branches that make up
// nearly all of a trace. All its state is in locals and it calls nothing, so that a branch costs a few loads.

import { BranchFlag, type FlowBatch, RowKind } from "../../decoder/flow.js";
import { Ending, Step } from "../calls/call-steps.js";
import { Fact, Place } from "./code-facts.js";
import { FrameFlag, type Frames, MAX_DEPTH, Word } from "./frames.js";
import { Trait } from "./idioms.js";
import type { StepLog } from "./step-log.js";

/**
 * Follows calls, the returns that match them, and tail calls, as far as the sites have been seen before. Returns the
 * first row that needs more. `facts` covers all the rows' sites, and the stack is not empty.
 */
export function followPlainBranches(
  rows: FlowBatch,
  first: number,
  end: number,
  facts: Int32Array,
  frames: Frames,
  log: StepLog | undefined,
): number {
  const { kind, flags, from, to } = rows;
  const { words } = frames;
  const last = Math.min(words.length, MAX_DEPTH * Word.Count) - Word.Count;
  let top = frames.top * Word.Count;
  let row = first;
  for (; row < end && kind[row] === RowKind.Branch; row++) {
    const bits = flags[row];
    const target = to[row] * Fact.Count;
    if (bits === (BranchFlag.Branch | BranchFlag.Call)) {
      const source = from[row] * Fact.Count;
      const returnLow = facts[source + Fact.ReturnLow];
      const callee = facts[target + Fact.Callee];
      if (returnLow === 0 || callee === 0 || callee & (Trait.Mask & ~Trait.Stub) || top >= last) break;
      if (returnLow === facts[target + Fact.Low]) break;
      top += Word.Count;
      words[top + Word.ReturnLow] = returnLow;
      words[top + Word.ReturnHigh] = facts[source + Fact.High];
      words[top + Word.Function] = callee >> Trait.Bits;
      words[top + Word.Flags] = callee & Trait.Stub;
      if (log !== undefined && (callee & Trait.Stub) === 0) {
        log.addAt(Step.Enter, 0, callee >> Trait.Bits, rows, row);
        log.locate(to[row], returnLow, facts[source + Fact.High]);
      }
    } else if (bits === (BranchFlag.Branch | BranchFlag.Return)) {
      if (words[top + Word.Flags] & ~FrameFlag.AcrossGap || top === 0) break;
      if (words[top + Word.ReturnLow] !== facts[target + Fact.Low]) break;
      if (words[top + Word.ReturnHigh] !== facts[target + Fact.High]) break;
      if (log !== undefined) log.addAt(Step.Exit, Ending.Returned, words[top + Word.Function], rows, row);
      top -= Word.Count;
    } else if ((bits | BranchFlag.Conditional) === (BranchFlag.Branch | BranchFlag.Conditional)) {
      const origin = facts[from[row] * Fact.Count + Fact.Place];
      const place = facts[target + Fact.Place];
      if (origin === 0 || place === 0) break;
      if (origin >> Place.Bits === place >> Place.Bits) continue;
      const callee = facts[target + Fact.Callee];
      const leftFlags = words[top + Word.Flags];
      if (callee & Trait.Stub) continue;
      if (callee === 0 || callee & Trait.Mask || leftFlags & ~Trait.Stub) break;
      if (leftFlags === 0 && (place & Place.Entry) === 0) {
        if (callee >> Trait.Bits === words[top + Word.Function]) continue;
        if ((origin & Place.DirectJump) === 0) break;
        if (place & Place.Part) continue;
      }
      if (log !== undefined) {
        if (leftFlags === 0) log.addAt(Step.Exit, Ending.TailCall, words[top + Word.Function], rows, row);
        log.addAt(Step.Enter, 0, callee >> Trait.Bits, rows, row);
        log.locate(to[row], words[top + Word.ReturnLow], words[top + Word.ReturnHigh]);
      }
      words[top + Word.Function] = callee >> Trait.Bits;
      words[top + Word.Flags] = 0;
    } else break;
  }
  frames.depth = ((top / Word.Count) | 0) + 1;
  return row;
}
