import { Form, Immediate, Prefix, Rule } from "./form.js";
import { InstructionKind } from "./instruction-kind.js";

const kind = (value: InstructionKind): number => value << Form.KindShift;
const rule = (value: Rule): number => value << Form.RuleShift;
const prefix = (value: number): number => value << Form.PrefixShift;

/** The form of each cell in the grids below. The letters for sizes are those of Intel's opcode maps. */
const LEGEND: Record<string, number> = {
  "-": Form.Invalid,
  ".": Immediate.None,
  b: Immediate.Byte,
  wb: Immediate.WordAndByte,
  z: Immediate.OperandUpToDword,
  v: Immediate.Operand,
  addr: Immediate.Address,
  m: Form.ModRm,
  mb: Form.ModRm | Immediate.Byte,
  md: Form.ModRm | Immediate.Dword,
  mz: Form.ModRm | Immediate.OperandUpToDword,

  jccb: kind(InstructionKind.Conditional) | Form.Relative | Immediate.Byte,
  jccz: kind(InstructionKind.Conditional) | Form.Relative | Immediate.OperandUpToDword,
  jmpb: kind(InstructionKind.Jump) | Form.Relative | Immediate.Byte,
  jmpz: kind(InstructionKind.Jump) | Form.Relative | Immediate.OperandUpToDword,
  call: kind(InstructionKind.Call) | Form.Relative | Immediate.OperandUpToDword,
  ret: kind(InstructionKind.Return),
  retw: kind(InstructionKind.Return) | Immediate.Word,
  fjmp: kind(InstructionKind.FarJump) | Immediate.FarPointer,
  fcall: kind(InstructionKind.FarCall) | Immediate.FarPointer,
  fret: kind(InstructionKind.FarReturn),
  fretw: kind(InstructionKind.FarReturn) | Immediate.Word,
  int: kind(InstructionKind.Interrupt),
  intb: kind(InstructionKind.Interrupt) | Immediate.Byte,
  iret: kind(InstructionKind.InterruptReturn),
  scall: kind(InstructionKind.Syscall),
  sret: kind(InstructionKind.Sysret),

  SEG: prefix(Prefix.Segment),
  OSIZE: prefix(Prefix.OperandSize),
  ASIZE: prefix(Prefix.AddressSize),
  LOCK: prefix(Prefix.Lock),
  REP: prefix(Prefix.Rep),
  REPNE: prefix(Prefix.Repne),
  REX: prefix(Prefix.Rex),
  REXW: prefix(Prefix.Rex | Prefix.RexW),

  "0F": rule(Rule.Escape0F),
  "0F38": rule(Rule.Escape0F38),
  "0F3A": rule(Rule.Escape0F3A),
  REX2: rule(Rule.Rex2),
  VEX2: rule(Rule.Vex2),
  VEX3: rule(Rule.Vex3),
  EVEX: rule(Rule.Evex),
  XOP: rule(Rule.PopOrXop),
  reg: rule(Rule.RegisterOnly),
  g3b: rule(Rule.Group3) | Form.ModRm | Immediate.Byte,
  g3z: rule(Rule.Group3) | Form.ModRm | Immediate.OperandUpToDword,
  g5: rule(Rule.Group5) | Form.ModRm,
  g7: rule(Rule.Group7) | Form.ModRm,
  sse4a: rule(Rule.VmreadOrSse4a) | Form.ModRm,
};

/** The form of each of 256 opcodes. */
export type OpcodeMap = Int32Array;

function grid(text: string): OpcodeMap {
  const cells = text.trim().split(/\s+/);
  const map = new Int32Array(256);
  for (let opcode = 0; opcode < 256; opcode++) map[opcode] = LEGEND[cells[opcode]];
  return map;
}

/** A map in which undefined opcodes have the usual form too, because newer processors define them that way. */
function uniform(cell: string): OpcodeMap {
  return new Int32Array(256).fill(LEGEND[cell]);
}

function except(base: OpcodeMap, opcodesByCell: Record<string, number[]>): OpcodeMap {
  const map = base.slice();
  for (const cell in opcodesByCell) {
    for (const opcode of opcodesByCell[cell]) map[opcode] = LEGEND[cell];
  }
  return map;
}

/** One-byte opcodes in 16- and 32-bit code. The row is the high digit. */
export const PRIMARY = grid(
  //  x0    x1    x2    x3    x4    x5    x6    x7      x8    x9    xA    xB    xC    xD    xE    xF
  `   m     m     m     m     b     z     .     .       m     m     m     m     b     z     .     0F
      m     m     m     m     b     z     .     .       m     m     m     m     b     z     .     .
      m     m     m     m     b     z     SEG   .       m     m     m     m     b     z     SEG   .
      m     m     m     m     b     z     SEG   .       m     m     m     m     b     z     SEG   .

      .     .     .     .     .     .     .     .       .     .     .     .     .     .     .     .
      .     .     .     .     .     .     .     .       .     .     .     .     .     .     .     .
      .     .     EVEX  m     SEG   SEG   OSIZE ASIZE   z     mz    b     mb    .     .     .     .
      jccb  jccb  jccb  jccb  jccb  jccb  jccb  jccb    jccb  jccb  jccb  jccb  jccb  jccb  jccb  jccb

      mb    mz    mb    mb    m     m     m     m       m     m     m     m     m     m     m     XOP
      .     .     .     .     .     .     .     .       .     .     fcall .     .     .     .     .
      addr  addr  addr  addr  .     .     .     .       b     z     .     .     .     .     .     .
      b     b     b     b     b     b     b     b       v     v     v     v     v     v     v     v

      mb    mb    retw  ret   VEX3  VEX2  mb    mz      wb    .     fretw fret  int   intb  int   iret
      m     m     m     m     b     b     .     .       m     m     m     m     m     m     m     m
      jccb  jccb  jccb  jccb  b     b     b     b       call  jmpz  fjmp  jmpb  .     .     .     .
      LOCK  int   REPNE REP   .     .     g3b   g3z     .     .     .     .     .     .     m     g5`,
);

/** One-byte opcodes in 64-bit code. */
export const PRIMARY_64 = except(PRIMARY, {
  "-": [
    0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f, 0x37, 0x3f, 0x60, 0x61, 0x82, 0x9a, 0xce, 0xd4, 0xd6, 0xea,
  ],
  REX: [0x40, 0x41, 0x42, 0x43, 0x44, 0x45, 0x46, 0x47],
  REXW: [0x48, 0x49, 0x4a, 0x4b, 0x4c, 0x4d, 0x4e, 0x4f],
  REX2: [0xd5],
});

/** Opcodes after 0F. 3DNow is 0F 0F, with its real opcode in the place of an immediate. */
export const SECONDARY = grid(
  //  x0    x1    x2    x3    x4    x5    x6    x7      x8    x9    xA    xB    xC    xD    xE    xF
  `   m     g7    m     m     -     scall .     sret    .     .     -     .     -     m     .     mb
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      reg   reg   reg   reg   reg   -     reg   -       m     m     m     m     m     m     m     m
      .     .     .     .     scall sret  -     .       0F38  -     0F3A  -     -     -     -     -

      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      mb    mb    mb    mb    m     m     m     .       sse4a m     -     -     m     m     m     m

      jccz  jccz  jccz  jccz  jccz  jccz  jccz  jccz    jccz  jccz  jccz  jccz  jccz  jccz  jccz  jccz
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      .     .     .     m     mb    m     m     m       .     .     .     m     mb    m     m     m
      m     m     m     m     m     m     m     m       m     m     mb    m     m     m     m     m

      m     m     mb    m     mb    mb    mb    m       .     .     .     .     .     .     .     .
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m
      m     m     m     m     m     m     m     m       m     m     m     m     m     m     m     m`,
);

const UNDEFINED = uniform("-");
const NO_IMMEDIATE = uniform("m");
const BYTE_IMMEDIATE = uniform("mb");
const DWORD_IMMEDIATE = uniform("md");
const VECTOR_0F = except(NO_IMMEDIATE, { mb: [0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6], ".": [0x77] });
/** The integer instructions that APX promotes to EVEX. shld and shrd move to 24 and 2C. */
const PROMOTED = except(NO_IMMEDIATE, {
  mb: [0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1],
  mz: [0x69, 0x81],
  g3b: [0xf6],
  g3z: [0xf7],
});

/** The maps that VEX and EVEX select by number. 5 and 6 hold FP16, and 7 the MSR accesses with an immediate. */
export const VECTOR_MAPS: readonly OpcodeMap[] = [
  UNDEFINED,
  VECTOR_0F,
  NO_IMMEDIATE,
  BYTE_IMMEDIATE,
  PROMOTED,
  NO_IMMEDIATE,
  NO_IMMEDIATE,
  DWORD_IMMEDIATE,
];

/** XOP numbers its maps from 8, which tells it from pop. */
export const FIRST_XOP_MAP = 8;
export const XOP_MAPS: readonly OpcodeMap[] = [BYTE_IMMEDIATE, NO_IMMEDIATE, DWORD_IMMEDIATE];
