// OCaml: exceptions from 4.09 on, and the effects of 5. Each fiber is a stack, whose starter is that of its handler.

import type { Site } from "../../../decoder/code/sites.js";
import { Ending } from "../../calls/call-event-kinds.js";
import type { FunctionTable } from "../function-table.js";
import { FrameFlag } from "../layout.js";
import { holds } from "../routine.js";
import { OWN_STACK, type Stack } from "../stack.js";
import type { Rule, Runtime, Thread } from "./runtime.js";

/** Of the runtime, or of compiled code: `camlList__map_123`, or demangled, `List.map_123`. */
const NAME = /^(caml_|(caml)?[A-Z]\w*(__|[.$]).*(_\d+|entry|_code)$)/;
/** The end of a raise that needs no backtrace: `pop %r11`, and then `jmp *%r11`. */
const POP_HANDLER = [0x41, 0x5b];
const INLINE_RAISE = [...POP_HANDLER, 0x41, 0xff, 0xe3];
/** A `try` begins with `lea HANDLER(%rip),%r11`. Its body lies between that and the handler. */
const LOAD_HANDLER = [0x4c, 0x8d, 0x1d];
const LOAD_HANDLER_SIZE = 7;

const raises: Rule = { onReturn: (thread, to) => raise(thread, undefined, to) };
const performs: Rule = { onJump: perform };

export const ocaml: Runtime = {
  owns: (name) => NAME.test(name),
  isLeap: (jump) => holds(jump.read(-POP_HANDLER.length, INLINE_RAISE.length), 0, INLINE_RAISE),
  onLeap: raise,
  rules: new Map<string, Rule>([
    ["caml_raise_exn", raises],
    ["caml_reraise_exn", raises],
    ["caml_raise_exception", raises],
    ["caml_runstack", { onCall: startFiber, onJump: finishFiber }],
    ["caml_perform", performs],
    ["caml_reperform", performs],
    // It jumps to a closure that only returns or raises, and that alone shows which fiber goes on.
    ["caml_resume", { onJump: ({ isIndirect }, from) => isIndirect(from), onReturn: resume }],
  ]),
};

/** `from` is known if the raise is in the innermost frame's own code. */
function raise(thread: Thread, from: Site | undefined, handler: Site): boolean {
  const { code, stacks, unwinding } = thread;
  const stack = stacks.current;
  const resuming = [stack.top, stack.top - 1].find((frame) => stacks.nameOf(frame) === "caml_resume");
  if (resuming !== undefined) {
    stacks.unwindTo(resuming + 1);
    discontinue(thread, handler);
  } else {
    const catcher = catcherIn(stack, code, handler, from);
    if (catcher >= 0) stacks.unwindTo(catcher + 1);
    else unwinding.toFunction(handler);
  }
  return true;
}

/** The innermost frame that stands in the handler's `try`, or -1. */
function catcherIn(stack: Stack, code: FunctionTable, handler: Site, from?: Site): number {
  const { low } = code.sites;
  const id = code.functionAt(handler);
  const size = code.measure(handler, sizeOfTry);
  const isInTry = (at: number): boolean => (low[handler] - at) >>> 0 < size;
  if (from !== undefined && code.functionAt(from) === id && isInTry(low[from])) return stack.top;
  const catches = (frame: number): boolean => stack.functionOf(frame) === id && isInTry(stack.returnLow(frame + 1));
  return stack.findLast(catches, stack.top - 1);
}

/** From the code of a function as far as a handler. */
function sizeOfTry(code: Uint8Array): number {
  const view = new DataView(code.buffer, code.byteOffset, code.length);
  for (let end = code.length; end >= LOAD_HANDLER_SIZE; end--) {
    const size = code.length - end;
    if (holds(code, end - LOAD_HANDLER_SIZE, LOAD_HANDLER) && view.getInt32(end - 4, true) === size) return size;
  }
  return 0;
}

function startFiber({ code, stacks, isIndirect }: Thread, from: Site): void {
  if (isIndirect(from)) stacks.startStack(code.calleeAt(from), FrameFlag.Continued);
}

function finishFiber(thread: Thread, _from: Site, to: Site): boolean {
  if (thread.stacks.current.depth > 1) return false;
  thread.stacks.leave(Ending.Returned);
  return callHandler(thread, to);
}

function perform(thread: Thread, _from: Site, to: Site): boolean {
  const { code, stacks } = thread;
  // caml_reperform goes on in caml_perform. Without a handler, that raises in the middle of caml_c_call.
  if (!code.isEntry(to)) return code.nameAt(to) === "caml_perform";
  // Where a trace starts in mid-stack, a fiber's frames are first found on the thread's own stack.
  if (stacks.current.number === OWN_STACK) stacks.split(0);
  return callHandler(thread, to);
}

/** The handler takes the place of the call that started or resumed the fiber. */
function callHandler({ code, stacks }: Thread, handler: Site): boolean {
  stacks.switchToNumber(stacks.current.starter);
  if (stacks.current.depth > 0) stacks.replace(Ending.TailCall, code.calleeAt(handler), 0);
  else stacks.enter(0, 0, code.calleeAt(handler), 0);
  return true;
}

function resume(thread: Thread, to: Site): boolean {
  const { code, stacks, switching } = thread;
  const resumer = stacks.current.number;
  if (switching.resumeAt(to)) adopt(thread, resumer);
  else if (code.measure(to, sizeOfTry) > 0 || code.nameAt(to) === "caml_runstack") discontinue(thread, to);
  else stacks.startStack(code.calleeAt(to), FrameFlag.Inferred);
  return true;
}

/** An exception is raised in a suspended fiber. */
function discontinue(thread: Thread, handler: Site): void {
  const { code, stacks, switching } = thread;
  const resumer = stacks.current.number;
  const hasPerformed = (stack: Stack): boolean => code.nameOf(stack.functionOf(stack.top)) === "caml_perform";
  // Nothing tells which fiber it was that had no handler, and the wrong one would lose its frames.
  if (code.nameAt(handler) === "caml_runstack") stacks.startStack(code.calleeAt(handler), FrameFlag.Continued);
  else if (switching.unwindSuspended((stack) => (hasPerformed(stack) ? catcherIn(stack, code, handler) : -1)))
    adopt(thread, resumer);
  else stacks.startStack(code.calleeAt(handler), FrameFlag.Inferred);
}

/** A fiber is resumed together with those that passed its effect on. The outermost of them gets the new handler. */
function adopt({ code, stacks }: Thread, resumer: number): void {
  const hasPassedOn = (stack: Stack): boolean => code.nameOf(stack.functionOf(stack.top)) === "caml_reperform";
  const outer: Stack[] = [];
  let fiber = stacks.current;
  for (
    let next = stacks.withdraw(fiber.starter, hasPassedOn);
    next;
    next = stacks.withdraw(next.starter, hasPassedOn)
  ) {
    outer.push(next);
    fiber = next;
  }
  fiber.starter = resumer;
  for (const stack of outer) stacks.suspend(stack);
}
