// The interface between the stack engine and what it knows of one runtime.

import type { Site } from "../../../decoder/code/sites.js";
import type { FunctionTable } from "../function-table.js";
import type { Recognizer } from "../routine.js";
import type { Switching } from "../switching.js";
import type { ThreadStacks } from "../thread-stacks.js";
import type { Traps } from "../traps.js";
import type { Unwinding } from "../unwinding.js";

/** What a rule works on. */
export interface Thread {
  readonly code: FunctionTable;
  readonly stacks: ThreadStacks;
  readonly switching: Switching;
  readonly unwinding: Unwinding;
  readonly traps: Traps;
  isIndirect(branch: Site): boolean;
}

/**
 * What one function does to the stacks. A member that returns true has dealt with the branch; otherwise the general
 * rules follow. Only branches of functions that have a rule leave the fast path for it.
 */
export interface Rule {
  /** It has just got its frame, by a call or a tail call. */
  onEnter?(thread: Thread, entry: Site): void;
  /** It is about to make a call, which then goes on whichever stack is current. */
  onCall?(thread: Thread, from: Site, to: Site): void;
  /** It jumps to another function. */
  onJump?(thread: Thread, from: Site, to: Site): boolean;
  onReturn?(thread: Thread, to: Site): boolean;
  /** A return comes to it, though it made no call. */
  onLanding?(thread: Thread, to: Site): boolean;
}

export interface Runtime extends Recognizer {
  readonly rules?: ReadonlyMap<string, Rule>;
  /** Follows a jump that `isLeap` has picked out. */
  onLeap?(thread: Thread, from: Site, to: Site): void;
  /** Tracing starts again in the runtime's code, and not where it stopped. Returns whether that is explained. */
  onResume?(thread: Thread, site: Site): boolean;
}
