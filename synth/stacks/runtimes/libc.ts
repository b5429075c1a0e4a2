// setjmp, longjmp, swapcontext and execve, and the like of them in fiber libraries. They are recognized by their code,
// because stripped programs have no names for them. The general rules act on their traits.

import { Trait } from "../layout.js";
import { ANY, holds, type Routine } from "../routine.js";
import { afterEndBranch, isTopOfStack, isWidePrefix, Opcode, operandsAt, RBP, RSP } from "../x86.js";
import type { Runtime } from "./runtime.js";

const EXECVE = [0xb8, 0x3b, 0, 0, 0, 0x0f, 0x05];
/** setjmp's first store, `mov %rbx,(%rdi)`. */
const SAVE_RBX = [0x48, 0x89, 0x1f];
/** getcontext's, `mov %rbx,0x80(%rdi)`. */
const SAVE_RBX_IN_CONTEXT = [0x48, 0x89, 0x9f, 0x80, 0, 0, 0];
/** musl's sigsetjmp: `test %esi,%esi`, `jz`, and `pop 0x40(%rdi)`, which keeps the return address while it calls setjmp. */
const KEEP_RETURN = [0x85, 0xf6, 0x74, ANY, 0x8f, 0x47, 0x40];
const CHECKPOINT_NAME = /^_*((sig)?setjmp|getcontext)$/;
const SWITCH_NAME = /^_*swapcontext$/;
/** rcx, rdx, rsi, rdi, r8 and r9. Compilers restore the stack pointer from other registers, which survive calls. */
const ARGUMENT_REGISTERS = 0b11_1100_0110;

export const libc: Runtime = { owns: () => true, traitsOf };

function traitsOf(routine: Routine): number {
  const code = routine.body();
  if (code.length === 0) return 0;
  let loads = false;
  let saves = false;
  let execs = false;
  for (let at = 0; at + 2 < code.length; at++) {
    // Every byte of every small function passes here, and few name the stack pointer two bytes on.
    const modrm = code[at + 2];
    if (code[at] === EXECVE[0]) execs ||= holds(code, at, EXECVE);
    if (((modrm & 7) !== RSP && ((modrm >> 3) & 7) !== RSP) || !isWidePrefix(code[at])) continue;
    loads ||= loadsStackPointer(code, at);
    saves ||= savesStackPointer(code, at);
  }
  const start = afterEndBranch(code);
  const savesRegisters = holds(code, start, SAVE_RBX) || holds(code, start, SAVE_RBX_IN_CONTEXT);
  if ((loads && saves) || SWITCH_NAME.test(routine.name)) return Trait.Switches | Trait.LoadsStack;
  if ((savesRegisters && saves) || holds(code, start, KEEP_RETURN) || CHECKPOINT_NAME.test(routine.name))
    return Trait.Checkpoints;
  return (loads ? Trait.LoadsStack : 0) | (execs ? Trait.Execs : 0);
}

/** `mov` to rsp from an argument register, or from memory outside the frame. */
function loadsStackPointer(code: Uint8Array, at: number): boolean {
  const { register, base, isMemory } = operandsAt(code, at);
  if (code[at + 1] === Opcode.Load) return register === RSP && isMemory && base !== RSP && base !== RBP;
  return code[at + 1] === Opcode.Store && !isMemory && base === RSP && ((ARGUMENT_REGISTERS >> register) & 1) !== 0;
}

/** `mov` from rsp to anything but the frame, or a load of the return address. */
function savesStackPointer(code: Uint8Array, at: number): boolean {
  if (code[at + 1] === Opcode.Load) return isTopOfStack(code, at + 2);
  const { register, base, isMemory } = operandsAt(code, at);
  return code[at + 1] === Opcode.Store && register === RSP && (isMemory ? base !== RBP : base === 0);
}
