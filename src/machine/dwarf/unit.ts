import { cached } from "../../../decoder/memory/cached.js";
import { countUpTo } from "../../../decoder/memory/columns.js";
import { type Abbreviation, Abbreviations } from "./abbreviations.js";
import { Attribute, Form, type Tag, UnitType } from "./codes.js";
import { checkVersion, type Format, isAddressIndex, isStringIndex, readForm } from "./forms.js";
import type { DebugSection, Reader } from "./section.js";

export type SectionName =
  "info" | "abbrev" | "aranges" | "line" | "line_str" | "str" | "str_offsets" | "addr" | "ranges" | "rnglists";

interface DwarfSource {
  /** Opens `.debug_NAME`. */
  section(name: SectionName): DebugSection;
  /** Opens the file to which dwz has moved what several programs share. */
  supplement?(): DwarfFile;
  /** For a `.dwo` file: the unit in the program that stands for it, and has its addresses and lines. */
  readonly skeleton?: Unit;
}

/** The debug sections that belong together, and their units. */
export class DwarfFile {
  private readonly sections = new Map<SectionName, DebugSection>();
  private readonly units = new Map<number, Unit>();
  /** Where the units start, as far as that is known, and then where the last of them ends. */
  private readonly starts = [0];

  constructor(readonly source: DwarfSource) {}

  section(name: SectionName): DebugSection {
    return cached(this.sections, name, () => this.source.section(name));
  }

  get supplement(): DwarfFile {
    if (!this.source.supplement) throw this.section("info").damaged("refers to a file that it does not name");
    return this.source.supplement();
  }

  unitAt(start: number): Unit {
    return cached(this.units, start, () => new Unit(this, start));
  }

  *unitStarts(): Generator<number> {
    for (let index = 0; this.starts[index] < this.section("info").size; index++) {
      if (index + 1 === this.starts.length) this.passUnit();
      yield this.starts[index];
    }
  }

  entryAt(position: number): Entry {
    const { starts } = this;
    while (starts[starts.length - 1] <= position) this.passUnit();
    return this.unitAt(starts[Math.max(countUpTo(starts, position) - 1, 0)]).entryAt(position);
  }

  private passUnit(): void {
    const reader = this.section("info").at(this.starts[this.starts.length - 1]);
    reader.enterUnit();
    this.starts.push(reader.end);
  }
}

/** A unit of `.debug_info`: a header, and a tree of entries. */
export class Unit implements Format {
  readonly version: number;
  readonly addressSize: number;
  readonly offsetSize: number;
  readonly root: Entry;
  /** Pairs a skeleton with its split unit. */
  readonly splitId: number | undefined;
  private readonly end: number;
  private readonly abbreviations: Abbreviations;

  constructor(
    readonly file: DwarfFile,
    readonly start: number,
  ) {
    const reader = file.section("info").at(start);
    this.offsetSize = reader.enterUnit();
    this.end = reader.end;
    this.version = checkVersion(reader, reader.fixed(2));
    const type = this.version === 5 ? reader.byte() : UnitType.Compile;
    const earlyAddressSize = this.version === 5 ? reader.byte() : undefined;
    const abbreviationsStart = reader.fixed(this.offsetSize);
    this.addressSize = earlyAddressSize ?? reader.byte();
    if (this.addressSize !== 4 && this.addressSize !== 8) throw reader.section.damaged("is damaged");
    const splitId = type === UnitType.Skeleton || type === UnitType.SplitCompile ? reader.fixed(8) : undefined;
    if (type === UnitType.Type || type === UnitType.SplitType) reader.skip(8 + this.offsetSize);
    this.abbreviations = new Abbreviations(file.section("abbrev"), abbreviationsStart, this);
    this.root = this.entryAt(reader.position);
    this.splitId = splitId ?? this.root.number(Attribute.GnuDwoId);
  }

  /** The unit in the program itself: this one, or its skeleton. */
  get linked(): Unit {
    return this.file.source.skeleton ?? this;
  }

  entryAt(position: number): Entry {
    const reader = this.file.section("info").at(position, this.end);
    return this.readEntry(reader, position, this.abbreviations.get(reader.unsigned()));
  }

  /**
   * Visits the tree of entries that starts at a position, whose top has depth 0. Only those that have one of the tags
   * are read. The others are passed as undefined.
   */
  walk(top: number, tags: readonly Tag[], visit: (entry: Entry | undefined, depth: number) => void): void {
    const reader = this.file.section("info").at(top, this.end);
    let depth = 0;
    do {
      const { position } = reader;
      const code = reader.unsigned();
      if (code === 0) {
        depth--;
        continue;
      }
      const abbreviation = this.abbreviations.get(code);
      const isWanted = tags.includes(abbreviation.tag);
      if (!isWanted) this.skipEntry(reader, abbreviation);
      visit(isWanted ? this.readEntry(reader, position, abbreviation) : undefined, depth);
      if (abbreviation.hasChildren) depth++;
    } while (depth > 0 && reader.hasMore);
  }

  /** The string that a value stands for. `place` is the section that holds the value. */
  stringOf(form: Form, value: number, place: DebugSection): string {
    const { file } = this;
    if (form === Form.String) return place.at(value).string();
    if (form === Form.LineStringOffset) return file.section("line_str").at(value).string();
    if (form === Form.StringOffset) return file.section("str").at(value).string();
    if (form === Form.GnuSupplementString || form === Form.SupplementString) {
      return file.supplement.section("str").at(value).string();
    }
    if (!isStringIndex(form)) throw place.damaged("has a name that is no string");
    const headerSize = this.version === 5 ? 2 * this.offsetSize : 0;
    const base = this.root.number(Attribute.StringOffsetsBase) ?? headerSize;
    const offsets = file.section("str_offsets").at(base + value * this.offsetSize);
    return file.section("str").at(offsets.fixed(this.offsetSize)).string();
  }

  addressWithIndex(index: number): number {
    const { root, file } = this.linked;
    const base = root.number(Attribute.AddressBase) ?? root.number(Attribute.GnuAddressBase) ?? 0;
    return file
      .section("addr")
      .at(base + index * this.addressSize)
      .fixed(this.addressSize);
  }

  private readEntry(reader: Reader, position: number, abbreviation: Abbreviation): Entry {
    let { forms } = abbreviation;
    const values: number[] = [];
    for (let index = 0; index < forms.length; index++) {
      if (forms[index] === Form.Indirect) forms = forms.with(index, reader.unsigned());
      const form = forms[index];
      values.push(form === Form.ImplicitConstant ? abbreviation.constants[index] : readForm(reader, form, this));
    }
    return new Entry(this, position, abbreviation.tag, abbreviation.attributes, forms, values);
  }

  private skipEntry(reader: Reader, { size, forms }: Abbreviation): void {
    if (size !== undefined) reader.skip(size);
    else for (const form of forms) readForm(reader, form === Form.Indirect ? reader.unsigned() : form, this);
  }
}

/** A debugging information entry. Its methods give undefined for an attribute that it lacks. */
export class Entry {
  constructor(
    readonly unit: Unit,
    readonly position: number,
    readonly tag: Tag,
    private readonly attributes: readonly Attribute[],
    private readonly forms: readonly Form[],
    private readonly values: readonly number[],
  ) {}

  form(attribute: Attribute): Form | undefined {
    const index = this.attributes.indexOf(attribute);
    return index < 0 ? undefined : this.forms[index];
  }

  number(attribute: Attribute): number | undefined {
    const index = this.attributes.indexOf(attribute);
    return index < 0 ? undefined : this.values[index];
  }

  string(attribute: Attribute): string | undefined {
    const index = this.attributes.indexOf(attribute);
    const { unit } = this;
    return index < 0 ? undefined : unit.stringOf(this.forms[index], this.values[index], unit.file.section("info"));
  }

  /** Undefined also where the value is a constant, which counts from some other address. */
  address(attribute: Attribute): number | undefined {
    const index = this.attributes.indexOf(attribute);
    if (index < 0) return undefined;
    if (this.forms[index] === Form.Address) return this.values[index];
    return isAddressIndex(this.forms[index]) ? this.unit.addressWithIndex(this.values[index]) : undefined;
  }

  reference(attribute: Attribute): Entry | undefined {
    const index = this.attributes.indexOf(attribute);
    if (index < 0) return undefined;
    const { unit } = this;
    switch (this.forms[index]) {
      case Form.ReferenceInFile:
        return unit.file.entryAt(this.values[index]);
      case Form.GnuSupplementReference:
      case Form.SupplementReference4:
      case Form.SupplementReference8:
        return unit.file.supplement.entryAt(this.values[index]);
      case Form.TypeSignature:
        return undefined;
      default:
        return unit.entryAt(unit.start + this.values[index]);
    }
  }
}
