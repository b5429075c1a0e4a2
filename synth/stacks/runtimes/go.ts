// Go, from 1.18 on. Each goroutine is a stack, and the scheduler runs on the thread's own. What the runtime does for
// one goroutine without giving it up, such as growing its stack or recovering from a panic, stays on that goroutine.

import type { Site } from "../../../decoder/code/sites.js";
import { Ending } from "../../calls/call-event-kinds.js";
import { FrameFlag } from "../layout.js";
import { ANY_THREAD, CHECKPOINTS, checkpointFlag, NO_STACK, OWN_STACK } from "../stack.js";
import type { Rule, Runtime, Thread } from "./runtime.js";

/** The frame on the thread's own stack from which the scheduler always starts afresh. */
const THREAD_BASE = "runtime.mstart0";
/** How `newstack` gives up a goroutine that was asked to yield. */
const PREEMPTIONS = new Set(["runtime.gopreempt_m", "runtime.goschedImpl", "runtime.preemptPark"]);
/** What the compiler adds to a function's name for a closure that it defers. */
const DEFERRED = /\.(func|deferwrap)\d+$/;

export const go: Runtime = {
  owns: (name) => name.startsWith("runtime.") || name === "gogo",
  rules: new Map<string, Rule>([
    ["runtime.mcall", { onCall: callScheduler }],
    ["runtime.newstack", { onCall: preempt }],
    ["runtime.gogo", { onJump: runGoroutine }],
    ["runtime.gopanic", { onCall: runDeferred }],
    ["runtime.deferCallSave", { onCall: runDeferred }],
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
  } else if (stacks.innermost("runtime.recovery") >= 0) recover(thread, to);
  else if (code.nameAt(to) === THREAD_BASE) unwinding.toFunction(to);
  else {
    stacks.unwindTo(stacks.innermost(THREAD_BASE) + 1);
    if (code.isEntry(to)) stacks.startStack(code.calleeAt(to), 0);
    else if (!switching.resumeAt(to)) stacks.startStack(code.calleeAt(to), FrameFlag.Inferred);
  }
  return true;
}

/** A panic runs each deferred closure once for a frame. So in a recursion, a second call of it is for the next frame. */
function runDeferred({ code, stacks, isIndirect }: Thread, from: Site, closure: Site): void {
  if (!isIndirect(from)) return;
  const stack = stacks.current;
  const deferrer = code.nameAt(closure).replace(DEFERRED, "");
  const hasRun = checkpointFlag(code.sites.low[closure]);
  const frame = stack.findLast((frame) => stacks.nameOf(frame) === deferrer && !stack.has(frame, hasRun));
  if (frame >= 0) stack.mark(frame, hasRun);
}

/** The frame that recovers is the last whose closures have run. Some may have deferred none, so it is a guess. */
function recover({ code, stacks, unwinding }: Thread, to: Site): void {
  const stack = stacks.current;
  const id = code.functionAt(to);
  const hasRun = (frame: number): boolean => stack.functionOf(frame) === id && stack.has(frame, CHECKPOINTS);
  let outermost = stack.top;
  for (let frame = stack.top; frame >= 0; frame--) if (hasRun(frame)) outermost = frame;
  stacks.unwindTo(outermost + 1);
  unwinding.toFunction(to);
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
