/**
 * A form says what follows an opcode and what the instruction does. It is one small integer, so that the opcode maps
 * are typed arrays. From the lowest bit: an `Immediate`, three flags, an `InstructionKind`, a `Rule` and a `Prefix`.
 * Decoding removes the prefixes and then the rules, so a shift alone reads each of the last three fields.
 */
export const enum Form {
  ImmediateMask = 0xf,
  ModRm = 1 << 4,
  /** The immediate is the distance to a branch target. */
  Relative = 1 << 5,
  Invalid = 1 << 6,
  KindShift = 7,
  RuleShift = 12,
  PrefixShift = 16,
}

/** The size of the bytes that end an instruction. A value up to 8 is that many bytes. */
export const enum Immediate {
  None = 0,
  Byte = 1,
  Word = 2,
  WordAndByte = 3,
  Dword = 4,
  Qword = 8,
  /** The operand size, but at most 4 bytes. */
  OperandUpToDword,
  Operand,
  Address,
  /** An offset of the operand size, and a segment. */
  FarPointer,
}

/** For the few opcodes whose form depends on further bytes. */
export const enum Rule {
  None,
  Escape0F,
  Escape0F38,
  Escape0F3A,
  Rex2,
  Vex2,
  Vex3,
  Evex,
  PopOrXop,
  /** mov with a control, debug or test register: ModRM names a register, whatever its mod field says. */
  RegisterOnly,
  /** F6 and F7: of this group only test has the immediate. */
  Group3,
  /** FF: the indirect branches, among inc, dec and push. */
  Group5,
  /** 0F 01: VM entries and the newer returns from interrupts, among other system instructions. */
  Group7,
  /** 0F 78: a prefix turns vmread into extrq or insertq, which have two immediate bytes. */
  VmreadOrSse4a,
}

export const enum Prefix {
  Segment = 1 << 0,
  OperandSize = 1 << 1,
  AddressSize = 1 << 2,
  Lock = 1 << 3,
  Rep = 1 << 4,
  Repne = 1 << 5,
  Rex = 1 << 6,
  RexW = 1 << 7,
  Repeat = Rep | Repne,
  /** The prefixes that can select between instructions with one opcode. */
  Mandatory = OperandSize | Repeat,
}
