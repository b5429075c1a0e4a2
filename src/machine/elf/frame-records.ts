import { cached } from "../../../decoder/memory/cached.js";
import { type DwarfCursor, Encoding } from "./dwarf-cursor.js";

/** A common information entry: what the descriptions of many functions share. */
interface Cie {
  readonly addressEncoding: number;
  readonly lsdaEncoding: number;
  readonly hasAugmentationData: boolean;
  readonly isSignalFrame: boolean;
  readonly dataAlignment: number;
  readonly cfa: CfaRule;
}

/** A frame description entry, by address. */
export interface Fde {
  readonly cie: Cie;
  readonly start: number;
  readonly size: number;
  /** Where the table of its exception handlers is. */
  readonly lsda: number | undefined;
  /** The rule at its first instruction. */
  readonly cfa: CfaRule;
}

/** The canonical frame address as a register plus an offset. */
interface CfaRule {
  readonly register: number;
  readonly offset: number;
}

const UNKNOWN_CFA: CfaRule = { register: -1, offset: 0 };

/** The DW_CFA instructions that can come before the first step forward in the code. */
const enum Instruction {
  Nop = 0x00,
  OffsetExtended = 0x05,
  RestoreExtended = 0x06,
  Undefined = 0x07,
  SameValue = 0x08,
  Register = 0x09,
  RememberState = 0x0a,
  DefineCfa = 0x0c,
  DefineCfaRegister = 0x0d,
  DefineCfaOffset = 0x0e,
  DefineCfaExpression = 0x0f,
  Expression = 0x10,
  OffsetExtendedSigned = 0x11,
  DefineCfaSigned = 0x12,
  DefineCfaOffsetSigned = 0x13,
  ValueOffset = 0x14,
  ValueOffsetSigned = 0x15,
  ValueExpression = 0x16,
  ArgumentsSize = 0x2e,
  /** These two hold a register in their low six bits. */
  Offset = 0x80,
  Restore = 0xc0,
}

/** A cursor over the record at an address, from after its length. */
export function recordAt(records: DwarfCursor, address: number): DwarfCursor {
  const rest = records.from(address);
  return rest.split(rest.value(Encoding.Unsigned32));
}

export class CieCache {
  private readonly known = new Map<number, Cie | undefined>();

  constructor(private readonly records: DwarfCursor) {}

  /** Reads the field after a record's length: 0 in a CIE, and in an FDE the distance back to its CIE. */
  cieOf(record: DwarfCursor): Cie | undefined {
    const { here } = record;
    const address = here - record.value(Encoding.Unsigned32);
    if (address === here) return undefined;
    return cached(this.known, address, () => {
      const cie = recordAt(this.records, address);
      return cie.value(Encoding.Unsigned32) === 0 ? parseCie(cie) : undefined;
    });
  }
}

/** Parses a CIE from after its id. */
function parseCie(record: DwarfCursor): Cie | undefined {
  const version = record.byte();
  const augmentation = record.string();
  record.unsigned(); // code alignment
  const dataAlignment = record.signed();
  if (version === 1) record.byte();
  else record.unsigned(); // the register of the return address
  const hasAugmentationData = augmentation.startsWith("z");
  if (augmentation !== "" && !hasAugmentationData) return undefined;
  const data = record.split(hasAugmentationData ? record.unsigned() : 0);
  let addressEncoding: number = Encoding.Word;
  let lsdaEncoding: number = Encoding.Omitted;
  for (const letter of augmentation) {
    if (letter === "R") addressEncoding = data.byte();
    else if (letter === "L") lsdaEncoding = data.byte();
    else if (letter === "P") data.value(data.byte());
  }
  if (record.failed || data.failed) return undefined;
  const cfa = firstCfaRule(record, UNKNOWN_CFA, dataAlignment);
  const isSignalFrame = augmentation.includes("S");
  return { addressEncoding, lsdaEncoding, hasAugmentationData, isSignalFrame, dataAlignment, cfa };
}

/** Parses an FDE from after its CIE pointer. */
export function parseFde(record: DwarfCursor, cie: Cie): Fde | undefined {
  const start = record.pointer(cie.addressEncoding);
  const size = record.value(cie.addressEncoding);
  const lsda = cie.hasAugmentationData ? record.split(record.unsigned()).pointer(cie.lsdaEncoding) : undefined;
  if (record.failed || start === undefined) return undefined;
  return { cie, start, size, lsda, cfa: firstCfaRule(record, cie.cfa, cie.dataAlignment) };
}

function firstCfaRule(code: DwarfCursor, initial: CfaRule, dataAlignment: number): CfaRule {
  let { register, offset } = initial;
  while (code.hasMore) {
    const instruction = code.byte();
    switch (instruction) {
      case Instruction.DefineCfa:
        register = code.unsigned();
        offset = code.unsigned();
        break;
      case Instruction.DefineCfaSigned:
        register = code.unsigned();
        offset = code.signed() * dataAlignment;
        break;
      case Instruction.DefineCfaRegister:
        register = code.unsigned();
        break;
      case Instruction.DefineCfaOffset:
        offset = code.unsigned();
        break;
      case Instruction.DefineCfaOffsetSigned:
        offset = code.signed() * dataAlignment;
        break;
      case Instruction.DefineCfaExpression:
        code.skip(code.unsigned());
        register = UNKNOWN_CFA.register;
        break;
      default:
        if (!skipOperands(code, instruction)) return { register, offset };
    }
  }
  return { register, offset };
}

/** False for an instruction that steps forward, or is unknown. */
function skipOperands(code: DwarfCursor, instruction: number): boolean {
  switch (instruction >= Instruction.Offset ? instruction & Instruction.Restore : instruction) {
    case Instruction.Nop:
    case Instruction.RememberState:
    case Instruction.Restore:
      return true;
    case Instruction.Offset:
    case Instruction.RestoreExtended:
    case Instruction.Undefined:
    case Instruction.SameValue:
    case Instruction.ArgumentsSize:
      code.unsigned();
      return true;
    case Instruction.OffsetExtended:
    case Instruction.OffsetExtendedSigned:
    case Instruction.Register:
    case Instruction.ValueOffset:
    case Instruction.ValueOffsetSigned:
      code.unsigned();
      code.unsigned();
      return true;
    case Instruction.Expression:
    case Instruction.ValueExpression:
      code.unsigned();
      code.skip(code.unsigned());
      return true;
    default:
      return false;
  }
}
