// The stack that each thread is left with. Only a pass over the whole trace has seen all its calls begin.

import { joinAddress } from "../../../decoder/code/address-space.js";
import { cached } from "../../../decoder/memory/cached.js";
import { CallFlag } from "../../../synth/calls/call-event-kinds.js";
import { FrameWord, IS_HANDLER, OpenFrames, type SavedFrames } from "../../../synth/calls/open-frames.js";
import type { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { threadKey } from "../../../synth/stacks/call-event-log.js";
import type { Changes } from "../../../synth/window-state.js";
import type { SourceFiles } from "../../machine/dwarf/source-files.js";
import type { Mapping } from "../../machine/mapping.js";
import type { Reducer } from "../../output/reducer.js";
import { bareFrame, framesAt, type TailFrame } from "./frames.js";
import type { Start } from "./thread-lives.js";

interface StackChanges {
  /** Of `OpenFrames`. */
  readonly changes: Changes;
  /** The keys of the threads that ran. */
  readonly threads: ReadonlySet<number>;
}

export const finalStacksReducer: Reducer<undefined, StackChanges> = {
  name: "final-stacks",
  readsCallEvents: true,
  ignoresThreadOrder: true,
  create(_, { windowState, functionTable, send }) {
    let frames: OpenFrames | undefined;
    let threads = new Set<number>();
    let saved: Changes | undefined;
    const follow = ({ callEvents }: SampleBatch): void => {
      if (saved) return;
      frames ??= new OpenFrames(windowState, functionTable);
      frames.follow(callEvents, 0, callEvents.length);
      for (const owner of callEvents.owners) threads.add(threadKey(owner));
    };
    return {
      // What the next window needs is all that there is to know, so a window that was previewed is done.
      preview: follow,
      reduce: follow,
      saveTo(changes) {
        saved = new Map();
        frames?.saveTo(saved);
        for (const [key, value] of saved) changes.set(key, value);
      },
      endWindow() {
        send({ changes: saved ?? new Map(), threads });
        frames = saved = undefined;
        threads = new Set();
      },
    };
  },
};

/** The callers of a stack's innermost function, innermost first. */
export function callersOf(
  { words, functions }: SavedFrames,
  depth: number,
  mappingAt: (address: bigint) => Mapping | undefined,
  sources: SourceFiles,
): TailFrame[] {
  const callers: TailFrame[] = [];
  // A recursion has the same few return addresses thousands of times.
  const known = new Map<string, TailFrame[]>();
  for (let frame = depth - 1; frame >= 0; frame--) {
    const [, low, high, flags] = words.subarray(frame * FrameWord.Count);
    const address = joinAddress(low, high);
    const isReturn = !(flags & (IS_HANDLER | CallFlag.Interrupt));
    const doubt = flags & CallFlag.Unconfirmed ? { unconfirmed: true as const } : {};
    if (address !== 0n) {
      const frames = cached(known, `${address} ${isReturn}`, () =>
        framesAt(mappingAt(isReturn ? address - 1n : address), address, sources, isReturn),
      );
      callers.push(...frames.map((it) => ({ ...it, ...doubt })));
    } else if (frame > 0)
      callers.push({ ...bareFrame(functions[frame - 1].name, functions[frame - 1].file), ...doubt });
  }
  return callers;
}

/** How many frames there were when the thread last entered the kernel from user code. */
export function userDepthOf({ words, functions }: SavedFrames): number {
  const trap = functions.findLastIndex((_, frame) => {
    const [, , high, flags] = words.subarray(frame * FrameWord.Count);
    return flags & (CallFlag.Interrupt | CallFlag.SystemCall) && high >= 0;
  });
  return trap < 0 ? functions.length : trap;
}

/** Whether the outermost frame has no callers. `start` is how the thread began, if the decoded trace has that. */
export function isWhole({ words, functions }: SavedFrames, start: Start | undefined): boolean {
  const flags = words[FrameWord.Flags];
  const wasEntered = !(flags & CallFlag.Inferred) || (flags & CallFlag.Continued) !== 0;
  return start === "thread" || (start === "process" && wasEntered) || functions[0].name === "_start";
}
