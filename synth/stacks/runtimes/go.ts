// Go, from 1.18 on. Each goroutine is a stack, and the scheduler runs on the thread's own. What the runtime does for
// one goroutine without giving it up, such as growing its stack or recovering from a panic, stays on that goroutine.

import type { Site } from "../../../decoder/code/sites.js";
import { Ending } from "../../calls/call-event-kinds.js";
import { FrameFlag } from "../layout.js";
import { ANY_THREAD, NO_STACK, OWN_STACK } from "../stack.js";
import type { Rule, Runtime, Thread } from "./runtime.js";

/** The frame on the thread's own stack from which the scheduler always starts afresh. */
const THREAD_BASE = "runtime.mstart0";
/** How `newstack` gives up a goroutine that was asked to yield. */
const PREEMPTIONS = new Set(["runtime.gopreempt_m", "runtime.goschedImpl", "runtime.preemptPark"]);

export const go: Runtime = {
  owns: (name) => name.startsWith("runtime.") || name === "gogo",
  rules: new Map<string, Rule>([
    ["runtime.mcall", { onCall: callScheduler }],
    ["runtime.newstack", { onCall: preempt }],
    ["runtime.gogo", { onJump: runGoroutine }],
    ["runtime.goexit", { onLanding: finishGoroutine }],
    ["runtime.asyncPreempt", { onReturn: returnFromInjectedCall }],
  ]),
};

function callScheduler(thread: Thread, from: Site, to: Site): void {
  const { code, stacks } = thread;
  const callee = code.nameAt(to);
  if (!thread.isIndirect(from) || callee === "runtime.recovery") return;
  const isOver = callee === "runtime.goexit0" || stacks.nameOf(stacks.current.top - 1) === "runtime.coroexit";
  if (isOver) stacks.unwindTo(stacks.innermost(THREAD_BASE) + 1);
  park(thread);
}

function preempt(thread: Thread, _from: Site, to: Site): void {
  const { code, stacks } = thread;
  if (!PREEMPTIONS.has(code.nameAt(to))) return;
  stacks.unwindTo(stacks.innermost("runtime.morestack") + 1);
  park(thread);
}

/** Where a trace starts in mid-stack, a goroutine's frames are first found on the thread's own stack. */
function park({ stacks }: Thread): void {
  if (stacks.current.number === OWN_STACK) stacks.split(stacks.innermost(THREAD_BASE) + 1);
  // The scheduler may run any goroutine next, on any thread.
  stacks.current.starter = NO_STACK;
  stacks.current.home = ANY_THREAD;
  stacks.switchToNumber(OWN_STACK);
}

function runGoroutine(thread: Thread, from: Site, to: Site): boolean {
  const { code, stacks, switching, unwinding } = thread;
  // Its second half has a symbol of its own.
  if (!thread.isIndirect(from)) return true;
  const growth = stacks.innermost("runtime.morestack");
  if (growth >= 0) {
    stacks.unwindTo(growth + 1);
    unwinding.afterReturn(to);
  } else if (stacks.innermost("runtime.recovery") >= 0 || code.nameAt(to) === THREAD_BASE) unwinding.toFunction(to);
  else {
    stacks.unwindTo(stacks.innermost(THREAD_BASE) + 1);
    if (code.isEntry(to)) stacks.startStack(code.calleeAt(to), 0);
    else if (!switching.resumeAt(to)) stacks.startStack(code.calleeAt(to), FrameFlag.Inferred);
  }
  return true;
}

/** A goroutine's function returns here, as if this had called it. */
function finishGoroutine({ code, stacks }: Thread, to: Site): boolean {
  if (stacks.current.depth > 1) return false;
  stacks.replace(Ending.Returned, code.calleeAt(to), 0);
  return true;
}

/** A signal handler makes it seem to be called by the interrupted code, so it returns there and needs no sigreturn. */
function returnFromInjectedCall({ unwinding }: Thread, to: Site): boolean {
  unwinding.afterReturn(to);
  return true;
}
