import type { OffsetRange } from "../../../decoder/code/address-space.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import type { ElfFile } from "../elf/elf-file.js";
import type { Binary } from "../images/binary.js";

interface CodeSection {
  readonly address: number;
  readonly offset: number;
  readonly size: number;
}

/**
 * Turns the addresses of debug information into offsets of the image. A linker leaves the description of discarded code
 * in place, with an address such as 0, 1 or -1. So whatever starts outside the sections of code has no offset.
 */
export class CodeLayout {
  private readonly addresses: readonly number[];

  /** `holder` is the file with the debug information. It has section headers even where the program has lost its own. */
  static of({ elf: program, origin }: Binary, holder: ElfFile): CodeLayout {
    const sections = holder.sections
      .filter(({ isExecutable, size }) => isExecutable && size > 0)
      .flatMap(({ name, address, offset: ownOffset, size }) => {
        const offset = holder.isRelocatable ? program.sectionNamed(name)?.offset : program.offsetOf(address);
        if (offset === undefined) return [];
        const start = holder.isRelocatable ? ownOffset : Number(BigInt.asIntN(64, address));
        return { address: start, offset: offset - origin, size };
      });
    return new CodeLayout(sections.sort((a, b) => a.address - b.address));
  }

  constructor(private readonly sections: readonly CodeSection[]) {
    this.addresses = sections.map(({ address }) => address);
  }

  /** The end of a section has an offset too, since a line table may name it. */
  offsetOf(address: number): number | undefined {
    const count = countUpTo(this.addresses, address);
    if (count === 0) return undefined;
    const section = this.sections[count - 1];
    return address <= section.address + section.size ? section.offset + (address - section.address) : undefined;
  }

  /** Leaves out ranges of addresses that are empty or discarded. */
  rangesOf(addresses: readonly OffsetRange[]): OffsetRange[] {
    const ranges: OffsetRange[] = [];
    for (const { from: start, to: end } of addresses) {
      const from = this.offsetOf(start);
      if (from !== undefined && end > start) ranges.push({ from, to: from + (end - start) });
    }
    return ranges;
  }
}
