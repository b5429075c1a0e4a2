// libgcc's unwinder, which serves C++, Rust and LuaJIT. The general rules find the handlers that are in an exception
// table. A language with a personality routine of its own has others, and those are found by counting: the unwinder
// looks up its own frame once, and then each frame as far as the handler's twice, to search and to unwind.

import type { Site } from "../../../decoder/code/sites.js";
import { Ending } from "../../calls/call-event-kinds.js";
import { libc } from "./libc.js";
import type { Rule, Runtime, Thread } from "./runtime.js";

const rules = new Map<string, Rule>([
  ["_Unwind_RaiseException", { onEnter: startCount, onJump: land }],
  ["_Unwind_Find_FDE", { onEnter: countLookup }],
]);

export const cpp: Runtime = { owns: (name) => rules.has(name), traitsOf: libc.traitsOf, rules };

function startCount({ stacks }: Thread): void {
  stacks.runtimeCount = 0;
}

function countLookup({ stacks }: Thread): void {
  stacks.runtimeCount++;
}

function land(thread: Thread, from: Site, to: Site): boolean {
  const { code, stacks, unwinding } = thread;
  if (!thread.isIndirect(from)) return false;
  if (unwinding.catchException(to)) return true;
  const stack = stacks.current;
  const target = stack.top - (stacks.runtimeCount - 1) / 2;
  const handler = code.functionAt(to);
  const isFrame = Number.isInteger(target) && target >= 0 && target < stack.top;
  if (!isFrame || code.functions[stack.functionOf(target)].file !== code.functions[handler].file) return false;
  // An interpreter that is written by hand is many functions if it has symbols, and else a part of its callers.
  const isSame = stack.functionOf(target) === handler || code.isPart(to);
  if (!isSame && !code.isEntry(to)) return false;
  stacks.unwindTo(target + 1);
  if (!isSame) stacks.replace(Ending.TailCall, code.calleeAt(to), 0);
  return true;
}
