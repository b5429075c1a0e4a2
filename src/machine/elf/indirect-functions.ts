import type { ElfFile } from "./elf-file.js";
import type { Relocations } from "./relocations.js";

/** glibc's longest resolver has about 400 bytes. */
const MAX_RESOLVER_BYTES = 4096;

const enum Opcode {
  Load = 0x8b,
  LoadAddress = 0x8d,
  MoveConstant = 0xb8,
  MoveLongConstant = 0xc7,
}

/**
 * The file offsets that the resolver of an indirect function may return. It loads the address of each variant, so
 * these are among the addresses that its code mentions. The bytes are not split into instructions: the caller keeps
 * only the offsets at which a function starts, which a stray match hardly gives.
 */
export function offsetsMentionedBy(elf: ElfFile, relocations: Relocations, start: number, end: number): number[] {
  const base = elf.addressOf(start);
  if (base === undefined) return [];
  const code = elf.bytesAt(start, Math.min(end - start, MAX_RESOLVER_BYTES));
  const addresses: bigint[] = [];
  for (let at = 0; at + 5 <= code.length; at++) {
    const opcode = code[at];
    if ((opcode & ~7) === Opcode.MoveConstant) addresses.push(BigInt(code.readUInt32LE(at + 1)));
    if (at + 6 > code.length) continue;
    if (opcode === Opcode.MoveLongConstant) addresses.push(BigInt(code.readUInt32LE(at + 2)));
    if (opcode !== Opcode.LoadAddress && opcode !== Opcode.Load) continue;
    const origin = baseOfOperand(code[at + 1], elf.isI386 ? relocations.gotAddress : base + BigInt(at + 6), elf.isI386);
    if (origin === undefined) continue;
    const operand = origin + BigInt(code.readInt32LE(at + 2));
    if (opcode === Opcode.LoadAddress) addresses.push(operand);
    else if (isInGot(elf, operand)) addresses.push(relocations.pointerIn(operand));
  }
  return addresses.flatMap((address) => elf.offsetOf(address) ?? []);
}

/** Position-independent code counts from the next instruction or, on i386, from the GOT in any register. */
function baseOfOperand(modRm: number, origin: bigint | undefined, isI386: boolean): bigint | undefined {
  return (isI386 ? modRm >> 6 === 2 : (modRm & 0xc7) === 5) ? origin : undefined;
}

function isInGot(elf: ElfFile, address: bigint): boolean {
  const got = elf.sectionNamed(".got");
  return got !== undefined && address >= got.address && address < got.address + BigInt(got.size);
}
