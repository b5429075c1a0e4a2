import type { CodeLayout } from "./code-layout.js";
import type { LineHeader } from "./line-header.js";
import type { Reader } from "./section.js";

const enum Opcode {
  Extended = 0,
  Copy = 1,
  AdvanceAddress = 2,
  AdvanceLine = 3,
  SetFile = 4,
  SetColumn = 5,
  NegateStatement = 6,
  AddConstantToAddress = 8,
  AddFixedToAddress = 9,
}

const enum ExtendedOpcode {
  EndSequence = 1,
  SetAddress = 2,
  SetDiscriminator = 4,
}

const LAST_OPCODE = 255;

/** A row of a line table, from which the program can go on. */
export interface LineState {
  /** Where the program's next opcode is. */
  readonly position: number;
  /** NaN in discarded code. */
  readonly offset: number;
  readonly file: number;
  readonly line: number;
  readonly column: number;
  readonly discriminator: number;
  readonly isStatement: boolean;
}

/** The state machine whose program encodes a line table. */
export class LineProgram implements LineState {
  offset = Number.NaN;
  file = 1;
  line = 1;
  column = 0;
  discriminator = 0;
  isStatement: boolean;
  /** The row only says where the one before it ends. */
  endsSequence = false;
  private readonly reader: Reader;

  constructor(
    private readonly header: LineHeader,
    private readonly layout: CodeLayout,
    state?: LineState,
  ) {
    this.reader = header.section.at(state?.position ?? header.programStart, header.programEnd);
    this.isStatement = header.startsAsStatement;
    if (state) this.restore(state);
  }

  get position(): number {
    return this.reader.position;
  }

  save(): LineState {
    const { position, offset, file, line, column, discriminator, isStatement } = this;
    return { position, offset, file, line, column, discriminator, isStatement };
  }

  /** Goes to the next row. False at the end of the table. */
  advance(): boolean {
    const { reader } = this;
    const { operandCounts, addressStep, lineBase, lineRange } = this.header;
    if (this.endsSequence) this.restore(new LineProgram(this.header, this.layout));
    this.discriminator = 0;
    while (reader.hasMore) {
      const opcode = reader.byte();
      const special = opcode - operandCounts.length;
      if (special >= 0) {
        this.offset += ((special / lineRange) | 0) * addressStep;
        this.line = (this.line + lineBase + (special % lineRange)) | 0;
        return true;
      }
      if (opcode === Opcode.Copy) return true;
      if (opcode === Opcode.Extended) this.runExtended();
      else this.runStandard(opcode);
      if (this.endsSequence) return true;
    }
    return false;
  }

  private restore(state: LineState): void {
    this.offset = state.offset;
    this.file = state.file;
    this.line = state.line;
    this.column = state.column;
    this.discriminator = state.discriminator;
    this.isStatement = state.isStatement;
    this.endsSequence = false;
  }

  private runStandard(opcode: number): void {
    const { reader, header } = this;
    if (opcode === Opcode.SetColumn) this.column = reader.unsigned();
    else if (opcode === Opcode.NegateStatement) this.isStatement = !this.isStatement;
    else if (opcode === Opcode.AdvanceLine) this.line = (this.line + reader.signed()) | 0;
    else if (opcode === Opcode.SetFile) this.file = reader.unsigned();
    else if (opcode === Opcode.AdvanceAddress) this.offset += reader.unsigned() * header.addressStep;
    else if (opcode === Opcode.AddFixedToAddress) this.offset += reader.fixed(2);
    else if (opcode === Opcode.AddConstantToAddress) {
      this.offset += Math.floor((LAST_OPCODE - header.operandCounts.length) / header.lineRange) * header.addressStep;
    } else for (let count = header.operandCounts[opcode]; count > 0; count--) reader.unsigned();
  }

  private runExtended(): void {
    const { reader } = this;
    const length = reader.unsigned();
    const end = reader.position + length;
    const opcode = length === 0 ? undefined : reader.byte();
    if (opcode === ExtendedOpcode.EndSequence) this.endsSequence = true;
    else if (opcode === ExtendedOpcode.SetDiscriminator) this.discriminator = reader.unsigned();
    else if (opcode === ExtendedOpcode.SetAddress) {
      this.offset = this.layout.offsetOf(reader.fixed(this.header.addressSize)) ?? Number.NaN;
    }
    reader.skip(end - reader.position);
  }
}
