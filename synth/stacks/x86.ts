// The few instruction encodings by which routines are recognized.

import { ANY, holds } from "./routine.js";

export const enum Opcode {
  Store = 0x89,
  Load = 0x8b,
  Call = 0xe8,
  Indirect = 0xff,
  Return = 0xc3,
  Breakpoint = 0xcc,
}

export const CALL_SIZE = 5;
/** Without prefixes. */
export const MAX_CALL_SIZE = 7;
export const RSP = 4;
export const RBP = 5;

const END_BRANCH = [0xf3, 0x0f, 0x1e, ANY];

/** Where the first instruction that does anything starts. */
export function afterEndBranch(code: Uint8Array): number {
  return holds(code, 0, END_BRANCH) ? END_BRANCH.length : 0;
}

export function isWidePrefix(byte: number): boolean {
  return (byte & 0xf8) === 0x48;
}

/** Whether the ModRM byte at `at` starts the operand `(%rsp)`. */
export function isTopOfStack(code: Uint8Array, at: number): boolean {
  return (code[at] & 0xc7) === RSP && code[at + 1] === 0x24;
}

/** Of an instruction with a REX prefix and a one-byte opcode. The base of a rip-relative operand is -1. */
export function operandsAt(code: Uint8Array, at: number): { register: number; base: number; isMemory: boolean } {
  const rex = code[at];
  const modrm = code[at + 2];
  const base = (modrm & 0xc7) === RBP ? -1 : ((rex & 1) << 3) | (modrm & 7);
  return { register: ((rex & 4) << 1) | ((modrm >> 3) & 7), base, isMemory: modrm < 0xc0 };
}

/** For code without known bounds: what comes before the first byte that could be a `ret` or a `jmp` to a register. */
export function upToFirstExit(code: Uint8Array): Uint8Array {
  const exit = code.findIndex(
    (byte, at) => byte === Opcode.Return || (byte === Opcode.Indirect && (code[at + 1] & 0xf8) === 0xe0),
  );
  return code.subarray(0, Math.max(exit, 0));
}

/** Whether the last bytes can be a near call. */
export function endsInCall(code: Uint8Array): boolean {
  if (code[code.length - CALL_SIZE] === Opcode.Call) return true;
  return code.some((byte, at) => {
    const isCall = byte === Opcode.Indirect && ((code[at + 1] >> 3) & 7) === 2;
    return isCall && at + 1 + operandSize(code[at + 1], code[at + 2]) === code.length;
  });
}

/** From the ModRM byte on. */
function operandSize(modrm: number, sib: number): number {
  const mode = modrm >> 6;
  if (mode === 3) return 1;
  const hasSib = (modrm & 7) === RSP;
  const isAbsolute = mode === 0 && ((hasSib ? sib : modrm) & 7) === RBP;
  return (hasSib ? 2 : 1) + (mode === 1 ? 1 : mode === 2 || isAbsolute ? 4 : 0);
}
