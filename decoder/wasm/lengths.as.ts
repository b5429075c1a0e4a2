// AssemblyScript. Measures the common instructions by the opcode maps of `Instruction`, and leaves the rest to that.

import { Form, Immediate, Prefix, Rule } from "../code/x86/form";
import { InstructionKind } from "../code/x86/instruction-kind";
import { DecoderI32, Table } from "./registers";
import { word } from "./state.as";

/** A measure is a length, above it the size of a branch's displacement, and above that an `InstructionKind`. */
export const enum Measure {
  Unusual = 0,
  SizeMask = 0xf,
  DisplacementShift = 4,
  KindShift = 8,
}

const MAX_LENGTH = 15;

function formAt(map: i32, at: i32): i32 {
  return load<i32>(word(DecoderI32.TablesAddress) + 4 * (map + load<u8>(at)));
}

/** The ModRM byte at `at`, with the SIB byte and the displacement that it calls for. */
function operandLength(at: i32): i32 {
  const modRm = <i32>load<u8>(at);
  const mod = modRm >> 6;
  if (mod === 3) return 1;
  const hasSib = (modRm & 7) === 4;
  const base = hasSib ? load<u8>(at, 1) & 7 : modRm & 7;
  return 1 + i32(hasSib) + (mod === 2 || (mod === 0 && base === 5) ? 4 : mod);
}

/** For the two groups whose ModRM byte decides. */
function formOfGroup(form: i32, modRm: i32): i32 {
  const rule = form >> Form.RuleShift;
  const member = (modRm >> 3) & 7;
  if (rule === Rule.Group3) return member < 2 ? form & (Form.ModRm | Form.ImmediateMask) : Form.ModRm;
  if (rule !== Rule.Group5) return Form.Invalid;
  if (member === 2) return Form.ModRm | (InstructionKind.IndirectCall << Form.KindShift);
  if (member === 4) return Form.ModRm | (InstructionKind.IndirectJump << Form.KindShift);
  return member < 2 || member === 6 ? Form.ModRm : Form.Invalid;
}

/** The size of a VEX or EVEX prefix after its first byte, or 0 if there is none. */
function vectorPayloadSize(form: i32): i32 {
  const rule = form >> Form.RuleShift;
  return rule === Rule.Vex2 ? 1 : rule === Rule.Vex3 ? 2 : rule === Rule.Evex ? 3 : 0;
}

/** For the three maps that the C library's string functions use. */
function formOfVector(payload: i32, size: i32): i32 {
  const map = size === 1 ? 1 : load<u8>(payload) & (size === 2 ? 0x1f : 0x07);
  return map >= 1 && map <= 3 ? formAt(Table.Vector + 256 * (map - 1), payload + size) : Form.Invalid;
}

/** Measures the 32-bit or 64-bit instruction at `start`, of which the longest possible would be at hand. */
export function measure(start: i32, is64: bool): i32 {
  const map = is64 ? Table.Primary64 : Table.Primary;
  let at = start;
  let prefixes = 0;
  let form = formAt(map, at++);
  while (form >> Form.PrefixShift !== 0) {
    if (at - start === MAX_LENGTH) return Measure.Unusual;
    prefixes = (prefixes & ~Prefix.RexW) | (form >> Form.PrefixShift);
    form = formAt(map, at++);
  }
  const payloadSize = is64 && prefixes === 0 ? vectorPayloadSize(form) : 0;
  if (payloadSize !== 0) {
    form = formOfVector(at, payloadSize);
    at += payloadSize + 1;
  } else if (form >> Form.RuleShift === Rule.Escape0F) form = formAt(Table.Secondary, at++);
  if (form >> Form.RuleShift !== Rule.None) form = formOfGroup(form, load<u8>(at));
  let immediate = form & Form.ImmediateMask;
  if (form & Form.Invalid || immediate > Immediate.Operand) return Measure.Unusual;
  if (prefixes & Prefix.AddressSize && !is64) return Measure.Unusual;
  if (prefixes & Prefix.OperandSize && form & Form.Relative) return Measure.Unusual;
  if (immediate > Immediate.Qword) {
    const operandSize = prefixes & Prefix.RexW ? 8 : prefixes & Prefix.OperandSize ? 2 : 4;
    immediate = immediate === Immediate.Operand ? operandSize : min(operandSize, 4);
  }
  const length = at - start + (form & Form.ModRm ? operandLength(at) : 0) + immediate;
  if (length > MAX_LENGTH) return Measure.Unusual;
  const displacementSize = form & Form.Relative ? immediate : 0;
  return length | (displacementSize << Measure.DisplacementShift) | ((form >> Form.KindShift) << Measure.KindShift);
}
