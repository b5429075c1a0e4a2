// Recognizes the code that compilers put around calls and returns, in any language. It has no frames of its own.

import { Trait } from "./layout.js";
import { ANY, holds, type Routine } from "./routine.js";
import { afterEndBranch, CALL_SIZE, isTopOfStack, isWidePrefix, Opcode } from "./x86.js";

const THUNK_BYTES = 48;
/** Between a thunk's call and its inside lie a barrier to speculation, and padding. */
const MAX_BARRIER_BYTES = 24;
const DROP_RETURN = [0x8d, 0x64, 0x24, ANY, Opcode.Return];

/** The traits that show in the first instructions of a branch target. */
export function traitsOfThunk(routine: Routine): number {
  const code = routine.read(0, THUNK_BYTES);
  const start = afterEndBranch(code);
  const inside = traitsOfInside(code, start);
  if (inside !== 0) return followsItsCall(routine) ? inside | Trait.Stub : 0;
  const readsOwnAddress =
    code[start] === Opcode.Load && isTopOfStack(code, start + 1) && code[start + 3] === Opcode.Return;
  const callsInside =
    holds(code, start, [Opcode.Call, ANY, 0, 0, 0]) && traitsOfInside(code, start + CALL_SIZE + code[start + 1]) !== 0;
  const startsNamedFunction = routine.isEntry && routine.name !== "";
  return readsOwnAddress || (callsInside && !startsNamedFunction) ? Trait.Stub : 0;
}

function traitsOfInside(code: Uint8Array, start: number): number {
  const at = isWidePrefix(code[start]) ? start + 1 : start;
  if (code[at] === Opcode.Store && isTopOfStack(code, at + 1)) return Trait.Retpoline;
  return holds(code, at, DROP_RETURN) ? Trait.DropsReturn : 0;
}

/** Ordinary code also stores to the top of its stack, as in `x[0] = setjmp()`, but no call leads there. */
function followsItsCall(routine: Routine): boolean {
  for (let barrier = 1; barrier <= MAX_BARRIER_BYTES; barrier++)
    if (holds(routine.read(-barrier - CALL_SIZE, CALL_SIZE), 0, [Opcode.Call, barrier, 0, 0, 0])) return true;
  return false;
}
