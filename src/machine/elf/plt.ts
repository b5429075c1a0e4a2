import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { cached } from "../../../decoder/memory/cached.js";
import type { ElfFile, Section } from "./elf-file.js";
import type { Relocation, Relocations } from "./relocations.js";

/** One stub, or the code before the first that calls the loader. */
export interface PltEntry {
  readonly start: number;
  readonly end: number;
  /** The name of its section. */
  readonly section: string;
  /** What fills the slot that it jumps through. The code before the first stub has none. */
  readonly relocation: Relocation | undefined;
}

interface Layout {
  readonly headerSize: number;
  readonly stubSize: number;
}

const PLT_SECTIONS = [".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"];
const HEAD_BYTES = 32;
/** By how a section starts, in hex. `sh_entsize` is no guide: it is 0 in static programs and 4 on i386. */
const LAYOUTS: readonly (Layout & { readonly head: RegExp })[] = [
  // A jump and two bytes of padding, or a bnd jump and one, followed by the next jump.
  { head: /^(ff(25|a3).{8}(6690|cccc)|f2ff25.{8}90)($|ff|f2ff)/, headerSize: 0, stubSize: 8 },
  // mold pushes the index, which its stubs leave in %r11.
  { head: /^f30f1efa4153/, headerSize: 32, stubSize: 16 },
  // lld's retpolines, with lazy binding and without.
  { head: /^ff35.{8}4c8b1d/, headerSize: 48, stubSize: 32 },
  { head: /^e80b000000/, headerSize: 32, stubSize: 16 },
];
/** Its header, if it has one, is as long as a stub. */
const USUAL_LAYOUT: Layout = { headerSize: 0, stubSize: 16 };
/** In hex: endbr, a move of the relocation's number into a register, and bnd. */
const PROLOGUE = /^(f30f1ef[ab])?((41bb|b9).{8})?(f2)?/;

/**
 * The stubs of the procedure linkage table. Each is told by what its code does, by the GOT slot that it jumps through
 * or the relocation that it pushes, because linkers differ in the order and the layout of the entries.
 */
export class Plt {
  readonly sections: readonly Section[];
  private readonly layouts = new Map<Section, Layout>();
  private readonly entries = new Map<number, PltEntry>();

  constructor(
    private readonly elf: ElfFile,
    private readonly relocations: Relocations,
  ) {
    this.sections = PLT_SECTIONS.flatMap((name) => elf.sectionNamed(name) ?? []);
  }

  entryAt(offset: number): PltEntry | undefined {
    for (const section of this.sections)
      if (offset >= section.offset && offset < section.offset + section.size) return this.entryIn(section, offset);
    return undefined;
  }

  /** The part of a range that holds `offset`, which lies in no entry, and holds no entry itself. */
  outsideEntries({ from, to }: OffsetRange, offset: number): OffsetRange {
    for (const section of this.sections) {
      if (section.offset > offset) to = Math.min(to, section.offset);
      else from = Math.max(from, section.offset + section.size);
    }
    return { from, to };
  }

  allEntries(): PltEntry[] {
    const entries: PltEntry[] = [];
    for (const section of this.sections) {
      const end = Math.min(section.offset + section.size, this.elf.source.size);
      for (let offset = section.offset; offset < end; ) {
        const entry = this.entryIn(section, offset);
        entries.push(entry);
        offset = entry.end;
      }
    }
    return entries;
  }

  private entryIn(section: Section, offset: number): PltEntry {
    const { headerSize, stubSize } = this.layoutOf(section);
    const sinceHeader = offset - section.offset - headerSize;
    const start = sinceHeader < 0 ? section.offset : offset - (sinceHeader % stubSize);
    let entry = this.entries.get(start);
    if (entry?.section !== section.name) {
      const end = Math.min(start + (sinceHeader < 0 ? headerSize : stubSize), section.offset + section.size);
      const address = section.address + BigInt(start - section.offset);
      const relocation = this.relocationOf(this.elf.bytesAt(start, end - start), address);
      entry = { start, end, section: section.name, relocation };
      this.entries.set(start, entry);
    }
    return entry;
  }

  private layoutOf(section: Section): Layout {
    return cached(this.layouts, section, () => {
      const head = this.elf.bytesAt(section.offset, Math.min(section.size, HEAD_BYTES)).toString("hex");
      return LAYOUTS.find((it) => it.head.test(head)) ?? USUAL_LAYOUT;
    });
  }

  private relocationOf(code: Buffer, address: bigint): Relocation | undefined {
    let at = (PROLOGUE.exec(code.toString("hex"))?.[0].length ?? 0) / 2;
    if (code[at] === 0x68 && at + 5 <= code.length) return this.relocations.ofStubOperand(code.readUInt32LE(at + 1));
    // A retpoline loads the slot into %r11, where other stubs jump through it.
    const loads = code[at] === 0x4c && code[at + 1] === 0x8b && code[at + 2] === 0x1d;
    if (loads) at++;
    if (!(loads || code[at] === 0xff) || at + 6 > code.length) return undefined;
    const next = address + BigInt(at + 6);
    const base = loads ? next : this.baseOfJump(code[at + 1], next);
    if (base === undefined) return undefined;
    return this.relocations.ofSlot(BigInt.asUintN(8 * this.elf.wordSize, base + BigInt(code.readInt32LE(at + 2))));
  }

  /** What the displacement of an indirect jump counts from: the next instruction, nothing, or the GOT in %ebx. */
  private baseOfJump(modRm: number, next: bigint): bigint | undefined {
    if (modRm === 0x25) return this.elf.isI386 ? 0n : next;
    return modRm === 0xa3 ? this.relocations.gotAddress : undefined;
  }
}
