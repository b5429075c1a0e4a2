import { posix } from "node:path";
import { ItraceError } from "../../base/errors.js";
import type { ElfFile } from "../elf/elf-file.js";
import type { Binary, FoundElf } from "../images/binary.js";
import { Attribute } from "./codes.js";
import { ElfSections } from "./elf-sections.js";
import { once } from "./once.js";
import type { DebugSection } from "./section.js";
import { DwarfFile, type SectionName, type Unit } from "./unit.js";

/** The sections of which each unit in a package has a part, by their number in its index. */
const PARTS = new Map<number, SectionName>([
  [1, "info"],
  [3, "abbrev"],
  [6, "str_offsets"],
  [8, "rnglists"],
]);
const INDEX_HEADER_SIZE = 16;

/** Finds what `-gsplit-dwarf` has kept out of a program: in a `.dwp` package, or else in a unit's own `.dwo` file. */
export class SplitUnits {
  private readonly package = once(() => this.findPackage());

  constructor(
    private readonly binary: Binary,
    private readonly holder: FoundElf,
  ) {}

  /** A unit that is no skeleton gives itself. */
  of(skeleton: Unit): Unit {
    const { root, splitId } = skeleton;
    const name = root.string(Attribute.DwoName) ?? root.string(Attribute.GnuDwoName);
    if (name === undefined || splitId === undefined) return skeleton;
    const path = name.startsWith("/") ? name : posix.join(root.string(Attribute.CompilationFolder) ?? "", name);
    const unit = this.package()?.unitOf(skeleton, splitId) ?? this.inOwnFile(skeleton, path);
    if (unit) return unit;
    throw new ItraceError("READ_FAILED", `its inlined functions are in ${path}, which is missing or of another build`);
  }

  /** A package has no id of its own, so its name must do: that of the program or of its debug file, and `.dwp`. */
  private findPackage(): Package | undefined {
    const { binary, holder } = this;
    const hasIndex = (elf: ElfFile): boolean => elf.sectionNamed(".debug_cu_index") !== undefined;
    const found =
      binary.companion(`${binary.path}.dwp`, binary, hasIndex) ??
      binary.companion(`${posix.basename(holder.foundAt)}.dwp`, holder, hasIndex) ??
      binary.companion(`/usr/lib/debug${binary.path}.dwp`, holder, hasIndex);
    return found && new Package(new ElfSections(found.elf));
  }

  private inOwnFile(skeleton: Unit, path: string): Unit | undefined {
    let unit: Unit | undefined;
    this.binary.companion(path, this.holder, (elf) => {
      const sections = new ElfSections(elf);
      // Each type may have a section of its own.
      for (const info of sections.allNamed(".debug_info.dwo")) {
        unit ??= findUnit(skeleton, sections, new Map([["info", info]]));
      }
      return unit !== undefined;
    });
    return unit;
  }
}

function findUnit(skeleton: Unit, sections: ElfSections, parts: Map<SectionName, DebugSection>): Unit | undefined {
  const file = new DwarfFile({ skeleton, section: (name) => parts.get(name) ?? sections.named(`.debug_${name}.dwo`) });
  for (const start of file.unitStarts()) {
    const unit = file.unitAt(start);
    if (unit.splitId === skeleton.splitId) return unit;
  }
  return undefined;
}

/** A `.dwp` file. Its index has a hash table from ids to rows, and then the offsets and the sizes of each row's parts. */
class Package {
  private readonly index: DebugSection;
  private readonly rows = new Map<number, number>();
  private readonly rowCount: number;
  private readonly columns: number[] = [];
  private readonly tablesStart: number;

  constructor(private readonly sections: ElfSections) {
    this.index = sections.named(".debug_cu_index");
    const ids = this.index.at(4);
    const columnCount = ids.fixed(4);
    this.rowCount = ids.fixed(4);
    const slotCount = ids.fixed(4);
    const reader = this.index.at(INDEX_HEADER_SIZE + 8 * slotCount);
    for (let slot = 0; slot < slotCount; slot++) {
      const id = ids.fixed(8);
      const row = reader.fixed(4);
      if (row !== 0) this.rows.set(id, row - 1);
    }
    while (this.columns.length < columnCount) this.columns.push(reader.fixed(4));
    this.tablesStart = reader.position;
  }

  unitOf(skeleton: Unit, id: number): Unit | undefined {
    const row = this.rows.get(id);
    if (row === undefined) return undefined;
    const rowSize = 4 * this.columns.length;
    const offsets = this.index.at(this.tablesStart + row * rowSize);
    const sizes = this.index.at(this.tablesStart + (this.rowCount + row) * rowSize);
    const parts = new Map<SectionName, DebugSection>();
    for (const column of this.columns) {
      const [name, offset, size] = [PARTS.get(column), offsets.fixed(4), sizes.fixed(4)];
      if (name) parts.set(name, this.sections.named(`.debug_${name}.dwo`).part(offset, size));
    }
    return findUnit(skeleton, this.sections, parts);
  }
}
