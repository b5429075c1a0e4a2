// What a forked process inherits. It has had no call events, so its frames are emitted when it first runs them.

import { FrameFlag, FrameWord } from "./layout.js";
import type { SavedProcess } from "./process-stacks.js";
import { ANY_THREAD, NO_STACK, OWN_STACK, type SavedStack } from "./stack.js";
import type { SavedEngine } from "./stack-engine.js";
import type { SavedWaiters } from "./suspended-stacks.js";
import { inheritedTraps } from "./traps.js";

/** The child runs on a copy of the parent's current stack, without the parent's frames in the kernel. */
export function inheritedEngine({ stacks, traps }: SavedEngine): SavedEngine {
  const { words, functions } = stacks.current;
  const word = (frame: number, index: FrameWord): number => words[frame * FrameWord.Count + index];
  const leavesUserCode = (_: unknown, frame: number): boolean =>
    (word(frame, FrameWord.Flags) & FrameFlag.Trap) !== 0 && word(frame, FrameWord.ReturnHigh) >= 0;
  const trap = functions.findLastIndex(leavesUserCode);
  const depth = traps.tracesKernel ? Math.max(trap, 0) : functions.length;
  const current = { ...unemitted(stacks.current), number: OWN_STACK, functions: functions.slice(0, depth) };
  const resumption =
    trap < 0 ? undefined : { low: word(trap, FrameWord.ReturnLow), high: word(trap, FrameWord.ReturnHigh) };
  return { stacks: { current, pinned: [], runtimeCount: 0 }, traps: inheritedTraps(traps, resumption) };
}

/** It may resume a copy of any stack that its parent could. */
export function inheritedProcess(thread: SavedEngine, process: SavedProcess): Partial<SavedProcess> {
  const inherit = (waiters: SavedWaiters): SavedWaiters => ({
    ...waiters,
    stack: unemitted(waiters.stack),
    numbers: waiters.numbers.map(() => NO_STACK),
  });
  return { suspended: [...thread.stacks.pinned, ...process.suspended].map(inherit), clock: process.clock };
}

function unemitted(stack: SavedStack): SavedStack {
  return { ...stack, number: NO_STACK, starter: NO_STACK, home: ANY_THREAD, isEmitted: false };
}
