import { cached } from "../../../decoder/memory/cached.js";
import { type ElfFile, type Section, SectionType } from "./elf-file.js";
import { type SymbolEntry, symbolEntryAt } from "./elf-symbols.js";

/** What the loader puts into one word of a program. */
export interface Relocation {
  readonly slot: bigint;
  /** Whether it stores what a resolver returns, which is then at `address`. */
  readonly isIndirect: boolean;
  readonly symbol: SymbolEntry | undefined;
  /** The address within this file that it refers to, or 0. */
  readonly address: bigint;
}

interface RelocationTable {
  readonly section: Section;
  readonly bytes: Buffer;
  readonly entrySize: number;
}

type TableKind = "plt" | "dyn";

const IRELATIVE_X86_64 = 37;
const IRELATIVE_I386 = 42;

/** The dynamic relocations of a program or library. */
export class Relocations {
  private readonly tables = new Map<TableKind, RelocationTable | undefined>();

  /** What i386 code counts from when it names a slot or a function. */
  readonly gotAddress: bigint | undefined;

  constructor(private readonly elf: ElfFile) {
    this.gotAddress = elf.isI386 ? gotAddressOf(elf) : undefined;
  }

  ofSlot(slot: bigint): Relocation | undefined {
    return this.find(slot, "plt") ?? this.find(slot, "dyn");
  }

  /** The one that a lazy stub hands to the loader: by its index, or on i386 by its offset. */
  ofStubOperand(operand: number): Relocation | undefined {
    const table = this.tableOf("plt");
    return table && this.relocationAt(table, this.elf.isI386 ? operand : operand * table.entrySize);
  }

  /** The address that a word holds once the file is loaded where it was linked. Some linkers leave the word itself 0. */
  pointerIn(slot: bigint): bigint {
    return this.ofSlot(slot)?.address ?? this.storedIn(slot);
  }

  private find(slot: bigint, kind: TableKind): Relocation | undefined {
    const table = this.tableOf(kind);
    if (!table || table.bytes.length < table.entrySize) return undefined;
    const { bytes, entrySize } = table;
    // The slots of the PLT usually lie in the order of their relocations.
    const guess = (Number(slot - this.elf.wordIn(bytes, 0)) / this.elf.wordSize) * entrySize;
    if (guess % entrySize === 0 && guess >= 0 && guess + entrySize <= bytes.length)
      if (this.elf.wordIn(bytes, guess) === slot) return this.relocationAt(table, guess);
    // A native search for the slot's bytes is far cheaper than parsing every relocation of a large library.
    const word = Buffer.alloc(8);
    word.writeBigUInt64LE(BigInt.asUintN(64, slot));
    const pattern = word.subarray(0, this.elf.wordSize);
    let at = bytes.indexOf(pattern);
    while (at > 0 && at % entrySize !== 0) at = bytes.indexOf(pattern, at + 1);
    return at < 0 ? undefined : this.relocationAt(table, at);
  }

  private tableOf(kind: TableKind): RelocationTable | undefined {
    return cached(this.tables, kind, () => {
      const section = this.elf.sectionNamed(`.rela.${kind}`) ?? this.elf.sectionNamed(`.rel.${kind}`);
      const entrySize = this.elf.wordSize * (section?.type === SectionType.Relocations ? 2 : 3);
      return section && { section, entrySize, bytes: this.elf.keptContentsOf(section) };
    });
  }

  private relocationAt({ section, bytes, entrySize }: RelocationTable, at: number): Relocation | undefined {
    if (at + entrySize > bytes.length) return undefined;
    const { elf } = this;
    const slot = elf.wordIn(bytes, at);
    const index = elf.is64 ? bytes.readUInt32LE(at + 12) : bytes.readUInt32LE(at + 4) >>> 8;
    const symbol = index === 0 ? undefined : symbolEntryAt(elf, elf.sections[section.link], index);
    const hasAddend = section.type !== SectionType.Relocations;
    return {
      slot,
      isIndirect: bytes[at + elf.wordSize] === (elf.isI386 ? IRELATIVE_I386 : IRELATIVE_X86_64),
      symbol,
      address: symbol?.address ?? (hasAddend ? elf.wordIn(bytes, at + 2 * elf.wordSize) : this.storedIn(slot)),
    };
  }

  private storedIn(slot: bigint): bigint {
    const { elf } = this;
    const offset = elf.offsetOf(slot);
    const bytes = offset === undefined ? undefined : elf.bytesAt(offset, elf.wordSize);
    return bytes?.length === elf.wordSize ? elf.wordIn(bytes, 0) : 0n;
  }
}

/** It is that of `.got.plt`, except with mold. That is told by how its PLT starts, or by having only `.plt.got`. */
function gotAddressOf(elf: ElfFile): bigint | undefined {
  const plt = elf.sectionNamed(".plt");
  const isMold = plt
    ? /^(f30f1efb)?518d8b/.test(elf.bytesAt(plt.offset, 8).toString("hex"))
    : elf.sectionNamed(".plt.got");
  return ((isMold ? undefined : elf.sectionNamed(".got.plt")) ?? elf.sectionNamed(".got"))?.address;
}
