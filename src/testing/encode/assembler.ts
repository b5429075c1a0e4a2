import { ItraceError } from "../../base/errors.js";
import { ByteWriter } from "./byte-writer.js";

/** An address, or a label with an optional offset: `main`, `main+5`, `main+0x10`, `0x401000`. */
export type Place = string | bigint;

export type InstructionKind = "other" | "jcc" | "jmp" | "call" | "return" | "syscall" | "sysret" | "int" | "iret";

export interface Instruction {
  address: bigint;
  size: number;
  kind: InstructionKind;
  mnemonic: string;
  /** All the words after the mnemonic. Those that the encoding does not use are hints for the interpreter. */
  operands: string[];
  /** Where a direct branch goes. */
  target?: bigint;
}

export interface AssemblerOptions {
  base?: bigint;
  bits?: 32 | 64;
}

interface Form {
  kind: InstructionKind;
  opcode: number[];
  /** The size of the relative displacement that follows the opcode. */
  displacement?: 1 | 4;
}

const hex = (text: string) => [...Buffer.from(text, "hex")];

const NOPS = "90 6690 0f1f00 0f1f4000 0f1f440000 660f1f440000 0f1f8000000000 0f1f840000000000 660f1f840000000000"
  .split(" ")
  .map(hex);

const CONDITIONS = "jo jno jb jae jz jnz jbe ja js jns jp jnp jl jge jle jg".split(" ");

const FORMS: Record<string, Form> = {
  call: { kind: "call", opcode: hex("e8"), displacement: 4 },
  jmp: { kind: "jmp", opcode: hex("e9"), displacement: 4 },
  "jmp.s": { kind: "jmp", opcode: hex("eb"), displacement: 1 },
  "call *": { kind: "call", opcode: hex("ffd0") },
  "jmp *": { kind: "jmp", opcode: hex("ffe0") },
  loop: { kind: "jcc", opcode: hex("e2"), displacement: 1 },
  ret: { kind: "return", opcode: hex("c3") },
  retf: { kind: "return", opcode: hex("cb") },
  syscall: { kind: "syscall", opcode: hex("0f05") },
  sysenter: { kind: "syscall", opcode: hex("0f34") },
  sysret: { kind: "sysret", opcode: hex("0f07") },
  iret: { kind: "iret", opcode: hex("cf") },
  int3: { kind: "int", opcode: hex("cc") },
  pop: { kind: "other", opcode: hex("58") },
  push: { kind: "other", opcode: hex("50") },
  hlt: { kind: "other", opcode: hex("f4") },
  ptwrite: { kind: "other", opcode: hex("f30faee0") },
  xbegin: { kind: "other", opcode: hex("c7f8"), displacement: 4 },
  xend: { kind: "other", opcode: hex("0f01d5") },
  xabort: { kind: "other", opcode: hex("c6f800") },
};
for (const [code, name] of CONDITIONS.entries()) {
  FORMS[name] = { kind: "jcc", opcode: [0x0f, 0x80 + code], displacement: 4 };
  FORMS[`${name}.s`] = { kind: "jcc", opcode: [0x70 + code], displacement: 1 };
}

function formOf(mnemonic: string, operands: string[], bits: number): Form {
  if (mnemonic === "bytes") return { kind: "other", opcode: hex(operands.join("")) };
  if (mnemonic === "int") return { kind: "int", opcode: [0xcd, Number(operands[0] ?? 0x80)] };
  const nop = mnemonic === "nop" && NOPS[Number(operands[0] ?? 1) - 1];
  if (nop) return { kind: "other", opcode: nop };
  const form = FORMS[operands[0] === "*" ? `${mnemonic} *` : mnemonic];
  if (!form) throw new ItraceError("USAGE", `cannot assemble "${[mnemonic, ...operands].join(" ")}"`);
  const wide = bits === 64 && (form.kind === "iret" || form.kind === "sysret");
  return wide ? { ...form, opcode: [0x48, ...form.opcode] } : form;
}

export class Code {
  readonly base: bigint;
  readonly bits: 32 | 64;
  readonly bytes: Buffer;
  readonly labels = new Map<string, bigint>();
  readonly instructions: Instruction[] = [];
  /** Each label that does not start with a dot begins a function, which lasts until the next one. */
  readonly functions: { name: string; address: bigint; size: number }[];

  constructor(source: string, { base = 0x401000n, bits = 64 }: AssemblerOptions) {
    this.base = base;
    this.bits = bits;
    const out = new ByteWriter();
    const unresolved: [Instruction, number][] = [];
    for (const statement of source.replace(/[\w.$@]+:/g, ";$&;").split(/[;\n]/)) {
      const [mnemonic, ...operands] = statement.trim().split(/\s+/);
      const address = base + BigInt(out.length);
      if (mnemonic.endsWith(":")) this.define(mnemonic.slice(0, -1), address);
      else if (mnemonic === "skip") out.fill(Number(operands[0]), 0xcc);
      else if (mnemonic) {
        const { kind, opcode, displacement = 0 } = formOf(mnemonic, operands, bits);
        const instruction = { address, size: opcode.length + displacement, kind, mnemonic, operands };
        this.instructions.push(instruction);
        out.raw(opcode).fill(displacement);
        if (displacement) unresolved.push([instruction, displacement]);
      }
    }
    this.bytes = out.bytes;
    for (const [instruction, displacement] of unresolved) this.link(instruction, displacement);
    const starts = [...this.labels].filter(([name]) => !name.startsWith("."));
    this.functions = starts.map(([name, address], i) => ({
      name,
      address,
      size: Number((starts[i + 1]?.[1] ?? this.end) - address),
    }));
  }

  get end() {
    return this.base + BigInt(this.bytes.length);
  }

  address(place: Place): bigint {
    return resolve(place, [this]);
  }

  /** The inverse of `address`: `main+5` inside a function, and hexadecimal elsewhere. */
  name(address: bigint): string {
    const owner = address < this.end ? this.functions.findLast((f) => f.address <= address) : undefined;
    if (!owner) return address ? `0x${address.toString(16)}` : "0";
    return address === owner.address ? owner.name : `${owner.name}+${address - owner.address}`;
  }

  private define(label: string, address: bigint) {
    if (this.labels.has(label)) throw new ItraceError("USAGE", `the label "${label}" is defined twice`);
    this.labels.set(label, address);
  }

  private link(instruction: Instruction, size: number) {
    const next = instruction.address + BigInt(instruction.size);
    instruction.target = this.address(instruction.operands[0]);
    this.bytes.writeIntLE(Number(instruction.target - next), Number(next - this.base) - size, size);
  }
}

/** Finds a place in the first piece of code that has its label. */
export function resolve(place: Place, codes: Code[]): bigint {
  if (typeof place === "bigint" || /^\d/.test(place)) return BigInt(place);
  const [label, offset = "0"] = place.split("+");
  const address = codes.find((code) => code.labels.has(label))?.labels.get(label);
  if (address === undefined) throw new ItraceError("USAGE", `unknown label "${label}"`);
  return address + BigInt(offset);
}

/**
 * Assembles text such as `main: call f; jz done; nop; done: syscall   f: ret`. A semicolon, a new line or a label ends
 * a statement. Direct branches are near (`call` and `jmp` 5 bytes, `jz` 6), or short with `.s` (`jz.s`, 2 bytes).
 * Beside the mnemonics in FORMS there are `nop SIZE` (1 to 9), `int VECTOR`, `bytes 48 89 e5` (one instruction) and
 * `skip COUNT` (filler).
 */
export function assemble(source: string, options: AssemblerOptions = {}) {
  return new Code(source, options);
}
