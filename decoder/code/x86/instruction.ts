import { Form, Immediate, Prefix, Rule } from "./form.js";
import { InstructionKind } from "./instruction-kind.js";
import { FIRST_XOP_MAP, type OpcodeMap, PRIMARY, PRIMARY_64, SECONDARY, VECTOR_MAPS, XOP_MAPS } from "./opcode-maps.js";

export { InstructionKind };

export const MAX_INSTRUCTION_SIZE = 15;
const JMPABS_OPCODE = 0xa1;
const PROMOTED_MAP = 4;
/** The rows of the opcode maps that APX reserves after REX2, a bit for each. */
const RESERVED_PRIMARY_ROWS = (1 << 0x4) | (1 << 0x7) | (1 << 0xa) | (1 << 0xe);
const RESERVED_SECONDARY_ROWS = (1 << 0x3) | (1 << 0x8);

/**
 * The length and the branch behaviour of one x86 instruction, as Intel's processors decode it. One object is reused for
 * many instructions, so that decoding allocates nothing. Operands are not checked, and an undefined opcode is accepted
 * where its map implies a length.
 */
export class Instruction {
  length = 0;
  kind = InstructionKind.Plain;
  /** For Conditional, Jump and Call, the signed distance from the next instruction to the target. Otherwise 0. */
  displacement = 0;
  /** Whether this is a relative branch with a 16-bit operand size, whose target is cut to 16 bits. */
  wraps16 = false;

  private code: Uint8Array = new Uint8Array(0);
  private position = 0;
  private limit = 0;
  private bits = 64;
  private prefixes = 0;

  /**
   * Decodes the instruction at `code[at]` as 16-, 32- or 64-bit code. Returns false, and leaves the fields without
   * meaning, when it is invalid, longer than 15 bytes, or cut by `end`.
   */
  decode(code: Uint8Array, at: number, end: number, bits: number): boolean {
    this.code = code;
    this.position = at;
    this.limit = Math.min(end, at + MAX_INSTRUCTION_SIZE);
    this.bits = bits;

    let form = this.readPrefixesAndOpcode();
    while (form >> Form.RuleShift !== Rule.None) form = this.applyRule(form);
    if (form & Form.ModRm) this.skipModRm();
    const immediate = form & Form.ImmediateMask;
    const immediateSize = immediate <= Immediate.Qword ? immediate : this.variableSize(form);
    const next = this.position + immediateSize;
    if (form & Form.Invalid || next > this.limit) return false;

    const relative = (form & Form.Relative) !== 0;
    this.length = next - at;
    this.kind = form >> Form.KindShift;
    this.displacement = relative ? readSigned(code, this.position, immediateSize) : 0;
    this.wraps16 = relative && bits !== 64 && this.operandSize() === 2;
    return true;
  }

  /** Past the limit every byte reads as 0, which ends any instruction soon. `decode` then rejects its length. */
  private read(): number {
    const position = this.position++;
    return position < this.limit ? this.code[position] : 0;
  }

  private peek(ahead: number): number {
    const position = this.position + ahead;
    return position < this.limit ? this.code[position] : 0;
  }

  private readPrefixesAndOpcode(): number {
    const map = this.bits === 64 ? PRIMARY_64 : PRIMARY;
    let prefixes = 0;
    let form = map[this.read()];
    for (let prefix = form >> Form.PrefixShift; prefix !== 0; prefix = form >> Form.PrefixShift) {
      // REX counts only just before the opcode, and of F2 and F3 only the last.
      if (prefix & Prefix.Repeat) prefixes &= ~Prefix.Repeat;
      prefixes = (prefixes & ~(Prefix.Rex | Prefix.RexW)) | prefix;
      form = map[this.read()];
    }
    this.prefixes = prefixes;
    return form;
  }

  /** Returns a more exact form, which may have a rule of its own but is never a prefix. */
  private applyRule(form: number): number {
    const rule: Rule = form >> Form.RuleShift;
    switch (rule) {
      case Rule.Escape0F:
        return SECONDARY[this.read()];
      case Rule.Escape0F38:
        return VECTOR_MAPS[2][this.read()];
      case Rule.Escape0F3A:
        return VECTOR_MAPS[3][this.read()];
      case Rule.Rex2:
        return this.readRex2();
      case Rule.Vex2:
        return this.startsVectorPrefix() ? this.readVectorOpcode(1, VECTOR_MAPS[1]) : Form.ModRm;
      case Rule.Vex3:
        return this.startsVectorPrefix() ? this.readVex3() : Form.ModRm;
      case Rule.Evex:
        return this.startsVectorPrefix() ? this.readEvex() : Form.ModRm;
      case Rule.PopOrXop:
        return this.readPopOrXop();
      case Rule.RegisterOnly:
        return Immediate.Byte;
      case Rule.Group3:
        return regField(this.peek(0)) < 2 ? form & (Form.ModRm | Form.ImmediateMask) : Form.ModRm;
      case Rule.Group5:
        return group5Form(this.peek(0));
      case Rule.Group7:
        return Form.ModRm | (group7Kind(this.peek(0), this.prefixes) << Form.KindShift);
      case Rule.VmreadOrSse4a:
        return this.prefixes & Prefix.Mandatory ? Form.ModRm | Immediate.Word : Form.ModRm;
      case Rule.None:
        return form;
    }
  }

  private readRex2(): number {
    if (this.prefixes & Prefix.Rex) return Form.Invalid;
    const payload = this.read();
    const opcode = this.read();
    const row = 1 << (opcode >> 4);
    if (payload & 0x08) this.prefixes |= Prefix.RexW;
    if (payload & 0x80) return row & RESERVED_SECONDARY_ROWS ? Form.Invalid : SECONDARY[opcode];
    if (opcode === JMPABS_OPCODE && (this.prefixes & ~Prefix.Segment) === 0) {
      return (InstructionKind.AbsoluteJump << Form.KindShift) | Immediate.Qword;
    }
    return row & RESERVED_PRIMARY_ROWS ? Form.Invalid : formAfterRex2(PRIMARY_64[opcode]);
  }

  /** Outside 64-bit code, C4, C5 and 62 are les, lds and bound when a memory operand follows. */
  private startsVectorPrefix(): boolean {
    return this.bits === 64 || this.peek(0) >= 0xc0;
  }

  private readVex3(): number {
    const map = this.peek(0) & 0x1f;
    return map < VECTOR_MAPS.length && map !== PROMOTED_MAP ? this.readVectorOpcode(2, VECTOR_MAPS[map]) : Form.Invalid;
  }

  private readEvex(): number {
    const map = this.peek(0) & 0x07;
    const sizeFields = this.peek(1);
    const form = this.readVectorOpcode(3, VECTOR_MAPS[map]);
    if (map !== PROMOTED_MAP) return form;
    // The pp and W fields stand in for 66 and REX.W, and so size the immediate.
    if ((sizeFields & 0x03) === 1) this.prefixes |= Prefix.OperandSize;
    if (sizeFields & 0x80) this.prefixes |= Prefix.RexW;
    return this.bits === 64 ? form : Form.Invalid;
  }

  private readPopOrXop(): number {
    const map = (this.peek(0) & 0x1f) - FIRST_XOP_MAP;
    if (map < 0) return Form.ModRm;
    return map < XOP_MAPS.length ? this.readVectorOpcode(2, XOP_MAPS[map]) : Form.Invalid;
  }

  private readVectorOpcode(payloadSize: number, map: OpcodeMap): number {
    this.position += payloadSize;
    return this.prefixes & (Prefix.Mandatory | Prefix.Lock | Prefix.Rex) ? Form.Invalid : map[this.read()];
  }

  /** Skips the ModRM byte, with the SIB byte and the displacement that it calls for. */
  private skipModRm(): void {
    const modRm = this.read();
    const mod = modRm >> 6;
    if (mod === 3) return;
    let base = modRm & 7;
    if (this.bits !== 64 && this.addressSize() === 2) {
      this.position += mod === 0 && base === 6 ? 2 : mod;
      return;
    }
    if (base === 4) base = this.read() & 7;
    this.position += mod === 2 || (mod === 0 && base === 5) ? 4 : mod;
  }

  private variableSize(form: number): number {
    switch (form & Form.ImmediateMask) {
      case Immediate.OperandUpToDword:
        // In 64-bit code Intel's processors ignore 66 on a near branch. AMD's do not, but they have no PT.
        return this.operandSize() === 2 && !(this.bits === 64 && form & Form.Relative) ? 2 : 4;
      case Immediate.Operand:
        return this.operandSize();
      case Immediate.Address:
        return this.addressSize();
      default:
        return this.operandSize() + 2;
    }
  }

  private operandSize(): number {
    if (this.prefixes & Prefix.RexW) return 8;
    const overridden = (this.prefixes & Prefix.OperandSize) !== 0;
    return overridden === (this.bits === 16) ? 4 : 2;
  }

  private addressSize(): number {
    if (this.prefixes & Prefix.AddressSize) return this.bits === 32 ? 2 : 4;
    return this.bits >> 3;
  }
}

function readSigned(code: Uint8Array, at: number, size: number): number {
  if (size === 1) return (code[at] << 24) >> 24;
  const low = code[at] | (code[at + 1] << 8);
  return size === 2 ? (low << 16) >> 16 : low | (code[at + 2] << 16) | (code[at + 3] << 24);
}

function regField(modRm: number): number {
  return (modRm >> 3) & 7;
}

/** REX2 is the last prefix and selects the map itself, so neither a prefix nor an escape may follow it. */
function formAfterRex2(form: number): number {
  const rule: Rule = form >> Form.RuleShift;
  if (rule === Rule.PopOrXop) return Form.ModRm;
  return rule === Rule.None || rule === Rule.Group3 || rule === Rule.Group5 ? form : Form.Invalid;
}

function group5Form(modRm: number): number {
  const inMemory = modRm < 0xc0;
  switch (regField(modRm)) {
    case 2:
      return Form.ModRm | (InstructionKind.IndirectCall << Form.KindShift);
    case 3:
      return inMemory ? Form.ModRm | (InstructionKind.FarCall << Form.KindShift) : Form.Invalid;
    case 4:
      return Form.ModRm | (InstructionKind.IndirectJump << Form.KindShift);
    case 5:
      return inMemory ? Form.ModRm | (InstructionKind.FarJump << Form.KindShift) : Form.Invalid;
    case 7:
      return Form.Invalid;
    default:
      return Form.ModRm;
  }
}

function group7Kind(modRm: number, prefixes: number): InstructionKind {
  switch (modRm) {
    case 0xc2: // vmlaunch
    case 0xc3: // vmresume
      return InstructionKind.VmEntry;
    case 0xca: // erets and eretu, or clac without a prefix
      return prefixes & Prefix.Repeat ? InstructionKind.InterruptReturn : InstructionKind.Plain;
    case 0xec: // uiret
      return prefixes & Prefix.Rep ? InstructionKind.InterruptReturn : InstructionKind.Plain;
    default:
      return InstructionKind.Plain;
  }
}
