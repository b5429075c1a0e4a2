import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { type ElfFile, type Section, SectionType } from "./elf-file.js";
import { symbolNames } from "./elf-symbols.js";

export interface PltEntry {
  readonly start: number;
  readonly end: number;
  /** The raw name of the function that it leads to, if the file says. */
  readonly target: string | undefined;
}

interface Relocation {
  readonly slot: bigint;
  readonly type: number;
  readonly symbol: number;
  readonly symbolSection: number;
  readonly addend: bigint | undefined;
}

/** The entries of one section of relocations. */
interface RelocationTable {
  readonly section: Section;
  readonly bytes: Buffer;
  readonly entrySize: number;
}

const PLT_SECTIONS = new Set([".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"]);
const IRELATIVE_X86_64 = 37;
const IRELATIVE_I386 = 42;
const LONG_ENTRY = 16;
const SHORT_ENTRY = 8;

/**
 * The stubs of the procedure linkage table. Each is named by what its code does, by the GOT slot that it jumps through
 * or the relocation that it pushes, because linkers differ in the order and the layout of the entries.
 */
export class Plt {
  private readonly sections: readonly Section[];
  private readonly strides = new Map<Section, number>();
  private readonly entries = new Map<number, PltEntry>();
  private readonly tables = new Map<string, RelocationTable | undefined>();
  private readonly names = new Map<number, (index: number) => string | undefined>();

  /** `nameAt` names the resolver of an indirect function, whose relocation holds only an address. */
  constructor(
    private readonly elf: ElfFile,
    private readonly nameAt: (offset: number) => string | undefined,
  ) {
    this.sections = [...PLT_SECTIONS].flatMap((name) => elf.sectionNamed(name) ?? []);
  }

  entryAt(offset: number): PltEntry | undefined {
    const section = this.sections.find((it) => offset >= it.offset && offset < it.offset + it.size);
    if (!section) return undefined;
    const stride = this.strideOf(section);
    const start = offset - ((offset - section.offset) % stride);
    let entry = this.entries.get(start);
    if (!entry) {
      const end = Math.min(start + stride, section.offset + section.size);
      const address = section.address + BigInt(start - section.offset);
      const relocation = this.relocationOf(this.elf.bytesAt(start, end - start), address);
      entry = { start, end, target: relocation && this.targetOf(relocation) };
      this.entries.set(start, entry);
    }
    return entry;
  }

  /** The part of a range that holds `offset` and no entry. Undefined if an entry holds `offset`. */
  outsideEntries({ from, to }: OffsetRange, offset: number): OffsetRange | undefined {
    for (const section of this.sections) {
      if (section.offset > offset) to = Math.min(to, section.offset);
      else if (section.offset + section.size <= offset) from = Math.max(from, section.offset + section.size);
      else return undefined;
    }
    return { from, to };
  }

  allEntries(): PltEntry[] {
    const entries: PltEntry[] = [];
    for (const section of this.sections) {
      const end = Math.min(section.offset + section.size, this.elf.source.size);
      for (let offset = section.offset; offset < end; offset += this.strideOf(section)) {
        const entry = this.entryAt(offset);
        if (entry) entries.push(entry);
      }
    }
    return entries;
  }

  /** `sh_entsize` is no guide: it is 0 in static programs and 4 on i386. A short entry is a jump and padding. */
  private strideOf(section: Section): number {
    let stride = this.strides.get(section);
    if (stride === undefined) {
      const head = this.elf.bytesAt(section.offset, SHORT_ENTRY).toString("hex");
      stride = /^(ff(25|a3).{8}6690|f2ff25.{8}90)$/.test(head) ? SHORT_ENTRY : LONG_ENTRY;
      this.strides.set(section, stride);
    }
    return stride;
  }

  private relocationOf(code: Buffer, address: bigint): Relocation | undefined {
    let at = /^f30f1ef[ab]$/.test(code.toString("hex", 0, 4)) ? 4 : 0; // endbr
    if (code[at] === 0x68 && at + 5 <= code.length) return this.pushedRelocation(code.readUInt32LE(at + 1));
    if (code[at] === 0x41 && code[at + 1] === 0xbb) at += 6; // mov $index, %r11d, from the mold linker
    if (code[at] === 0xf2) at++; // bnd
    if (code[at] !== 0xff || at + 6 > code.length) return undefined;
    const base = this.baseOfJump(code[at + 1], address + BigInt(at + 6));
    if (base === undefined) return undefined;
    const slot = BigInt.asUintN(8 * this.elf.wordSize, base + BigInt(code.readInt32LE(at + 2)));
    return this.relocationOfSlot(slot, "plt") ?? this.relocationOfSlot(slot, "dyn");
  }

  /** What the displacement of an indirect jump counts from: the next instruction, nothing, or the GOT in %ebx. */
  private baseOfJump(modRm: number, next: bigint): bigint | undefined {
    if (modRm === 0x25) return this.elf.isI386 ? 0n : next;
    if (modRm === 0xa3) return (this.elf.sectionNamed(".got.plt") ?? this.elf.sectionNamed(".got"))?.address;
    return undefined;
  }

  private pushedRelocation(operand: number): Relocation | undefined {
    const table = this.tableOf("plt");
    return table && this.relocationAt(table, this.elf.isI386 ? operand : operand * table.entrySize);
  }

  private relocationOfSlot(slot: bigint, kind: "plt" | "dyn"): Relocation | undefined {
    const table = this.tableOf(kind);
    if (!table) return undefined;
    // The slots of the PLT usually lie in the order of their relocations.
    const place = Number(slot - (this.relocationAt(table, 0)?.slot ?? 0n)) / this.elf.wordSize;
    const guess = Number.isInteger(place) && place >= 0 ? this.relocationAt(table, place * table.entrySize) : undefined;
    if (guess?.slot === slot) return guess;
    // A native search for the slot's bytes is far cheaper than parsing every relocation of a large library.
    const word = Buffer.alloc(8);
    word.writeBigUInt64LE(slot);
    const pattern = word.subarray(0, this.elf.wordSize);
    let at = table.bytes.indexOf(pattern);
    while (at > 0 && at % table.entrySize !== 0) at = table.bytes.indexOf(pattern, at + 1);
    return at < 0 ? undefined : this.relocationAt(table, at);
  }

  private tableOf(kind: "plt" | "dyn"): RelocationTable | undefined {
    if (!this.tables.has(kind)) {
      const section = this.elf.sectionNamed(`.rela.${kind}`) ?? this.elf.sectionNamed(`.rel.${kind}`);
      const entrySize = this.elf.wordSize * (section?.type === SectionType.Relocations ? 2 : 3);
      this.tables.set(kind, section && { section, entrySize, bytes: this.elf.contentsOf(section) });
    }
    return this.tables.get(kind);
  }

  private relocationAt({ section, bytes, entrySize }: RelocationTable, at: number): Relocation | undefined {
    if (at + entrySize > bytes.length) return undefined;
    const { is64, wordSize } = this.elf;
    return {
      slot: this.elf.wordIn(bytes, at),
      type: bytes[at + wordSize],
      symbol: is64 ? bytes.readUInt32LE(at + 12) : bytes.readUInt32LE(at + 4) >>> 8,
      symbolSection: section.link,
      addend: section.type === SectionType.Relocations ? undefined : this.elf.wordIn(bytes, at + 2 * wordSize),
    };
  }

  private targetOf(relocation: Relocation): string | undefined {
    if (relocation.type === (this.elf.isI386 ? IRELATIVE_I386 : IRELATIVE_X86_64)) {
      const address = relocation.addend ?? this.contentsOfSlot(relocation.slot);
      const resolver = address === undefined ? undefined : this.elf.offsetOf(address);
      return resolver === undefined ? undefined : this.nameAt(resolver);
    }
    const { symbolSection, symbol } = relocation;
    const names = this.names.get(symbolSection) ?? symbolNames(this.elf, this.elf.sections[symbolSection]);
    this.names.set(symbolSection, names);
    return names(symbol);
  }

  private contentsOfSlot(slot: bigint): bigint | undefined {
    const offset = this.elf.offsetOf(slot);
    const bytes = offset === undefined ? undefined : this.elf.bytesAt(offset, this.elf.wordSize);
    return bytes?.length === this.elf.wordSize ? this.elf.wordIn(bytes, 0) : undefined;
  }
}
