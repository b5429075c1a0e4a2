// Recognizes the few x86 routines that break the pairing of calls and returns. Their code is looked at, because
// stripped programs have no names for them.

import { Trait } from "./layout.js";

/** Enough for `traitsOfTarget`. */
export const TARGET_BYTES = 48;
/** Larger functions are not written by hand, and are not searched. */
export const MAX_ROUTINE_BYTES = 1024;

const ANY = -1;
const END_BRANCH = [0xf3, 0x0f, 0x1e, ANY];
const DROP_RETURN = [0x8d, 0x64, 0x24, ANY, 0xc3];
const EXECVE = [0xb8, 0x3b, 0, 0, 0, 0x0f, 0x05];
/** setjmp's first store, `mov %rbx,(%rdi)`. */
const SAVE_RBX = [0x48, 0x89, 0x1f];
/** getcontext's, `mov %rbx,0x80(%rdi)`. */
const SAVE_RBX_IN_CONTEXT = [0x48, 0x89, 0x9f, 0x80, 0, 0, 0];
const CHECKPOINT_NAME = /^_*((sig)?setjmp|getcontext)$/;
const SWITCH_NAME = /^_*swapcontext$/;

const enum Opcode {
  Store = 0x89,
  Load = 0x8b,
  Call = 0xe8,
  Return = 0xc3,
}

const RSP = 4;
const RBP = 5;
/** rcx, rdx, rsi, rdi, r8 and r9. Compilers restore the stack pointer from other registers, which survive calls. */
const ARGUMENT_REGISTERS = 0b11_1100_0110;

/** The traits that show in the first instructions of a branch target. `mayBeThunk` is false for a named function. */
export function traitsOfTarget(code: Uint8Array, mayBeThunk: boolean): number {
  const start = holds(code, 0, END_BRANCH) ? END_BRANCH.length : 0;
  const inside = traitsOfThunkInside(code, start);
  if (inside !== 0) return inside | Trait.Stub;
  const readsOwnAddress =
    code[start] === Opcode.Load && isTopOfStack(code, start + 1) && code[start + 3] === Opcode.Return;
  const callsInside =
    holds(code, start, [Opcode.Call, ANY, 0, 0, 0]) && traitsOfThunkInside(code, start + 5 + code[start + 1]) !== 0;
  return readsOwnAddress || (mayBeThunk && callsInside) ? Trait.Stub : 0;
}

/** The traits that show in the whole of a small function. */
export function traitsOfRoutine(code: Uint8Array, name: string | undefined): number {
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
  const start = holds(code, 0, END_BRANCH) ? END_BRANCH.length : 0;
  const savesRegisters = holds(code, start, SAVE_RBX) || holds(code, start, SAVE_RBX_IN_CONTEXT);
  if ((loads && saves) || SWITCH_NAME.test(name ?? "")) return Trait.Switches | Trait.LoadsStack;
  if ((savesRegisters && saves) || CHECKPOINT_NAME.test(name ?? "")) return Trait.Checkpoints;
  return (loads ? Trait.LoadsStack : 0) | (execs ? Trait.Execs : 0);
}

/** For code without known bounds: what comes before the first byte that could be a `ret` or a `jmp` to a register. */
export function upToFirstExit(code: Uint8Array): Uint8Array {
  const exit = code.findIndex(
    (byte, at) => byte === Opcode.Return || (byte === 0xff && (code[at + 1] & 0xf8) === 0xe0),
  );
  return code.subarray(0, Math.max(exit, 0));
}

function traitsOfThunkInside(code: Uint8Array, start: number): number {
  const at = isWidePrefix(code[start]) ? start + 1 : start;
  if (code[at] === Opcode.Store && isTopOfStack(code, at + 1)) return Trait.Retpoline;
  return holds(code, at, DROP_RETURN) ? Trait.DropsReturn : 0;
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

/** Of an instruction with a REX prefix and a one-byte opcode. The base of a rip-relative operand is -1. */
function operandsAt(code: Uint8Array, at: number): { register: number; base: number; isMemory: boolean } {
  const rex = code[at];
  const modrm = code[at + 2];
  const base = (modrm & 0xc7) === RBP ? -1 : ((rex & 1) << 3) | (modrm & 7);
  return { register: ((rex & 4) << 1) | ((modrm >> 3) & 7), base, isMemory: modrm < 0xc0 };
}

function isWidePrefix(byte: number): boolean {
  return (byte & 0xf8) === 0x48;
}

/** Whether the ModRM byte at `at` starts the operand `(%rsp)`. */
function isTopOfStack(code: Uint8Array, at: number): boolean {
  return (code[at] & 0xc7) === RSP && code[at + 1] === 0x24;
}

function holds(code: Uint8Array, at: number, pattern: readonly number[]): boolean {
  return pattern.every((byte, index) => byte === ANY || code[at + index] === byte);
}
