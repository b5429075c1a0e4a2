// LuaJIT's interpreter is one frame, in which hundreds of named pieces jump to each other. An error lands in a piece
// that drops all frames above one of the interpreter's. With libgcc's unwinder cpp.ts knows which, and lands there first.

import type { Site } from "../../../decoder/code/sites.js";
import { Ending } from "../../calls/call-event-kinds.js";
import { FrameFlag } from "../layout.js";
import type { Rule, Runtime, Thread } from "./runtime.js";

const PIECE = /^lj_(BC|vm|vmeta|cont|ff|fff)_/;
const HANDLERS = ["lj_vm_unwind_c", "lj_vm_unwind_c_eh", "lj_vm_unwind_ff", "lj_vm_unwind_ff_eh"];

export const luajit: Runtime = {
  owns: (name) => PIECE.test(name),
  rules: new Map<string, Rule>(HANDLERS.map((name) => [name, { onEnter: unwindToInterpreter }])),
};

function unwindToInterpreter({ code, stacks }: Thread, handler: Site): void {
  const stack = stacks.current;
  const isInterpreter = (frame: number): boolean => PIECE.test(code.nameOf(stack.functionOf(frame)));
  const target = stack.findLast(isInterpreter, stack.top - 1);
  if (target < 0) return;
  const hasRival = stack.findLast(isInterpreter, target - 1) >= 0;
  stacks.unwindTo(target + 1);
  stacks.replace(Ending.TailCall, code.calleeAt(handler), FrameFlag.Continued | (hasRival ? FrameFlag.Guessed : 0));
}
