import { cached } from "../../../decoder/memory/cached.js";
import { Attribute, Form } from "./codes.js";
import { checkVersion, type Format, readForm } from "./forms.js";
import type { DebugSection, Reader } from "./section.js";
import type { Unit } from "./unit.js";

const enum Content {
  Path = 1,
  FolderIndex = 2,
}

/** A file or folder. Its name is read when it is wanted: a unit names hundreds of headers that have no code. */
interface Listed {
  form: Form;
  name: number;
  folder: number;
}

const ABSOLUTE = /^(\/|[A-Za-z]:[\\/])/;

/** The start of a unit's line table: how its program is encoded, and the files that it and the unit's entries number. */
export class LineHeader implements Format {
  readonly section: DebugSection;
  readonly version: number;
  readonly addressSize: number;
  readonly offsetSize: number;
  readonly programStart: number;
  readonly programEnd: number;
  readonly addressStep: number;
  readonly startsAsStatement: boolean;
  readonly lineBase: number;
  readonly lineRange: number;
  /** For each standard opcode. The opcodes from its length on are special. */
  readonly operandCounts = [0];
  /** Before version 5, the lists count from 1. */
  private readonly folders: (Listed | undefined)[];
  private readonly files: (Listed | undefined)[];
  private readonly paths = new Map<number, string>();

  constructor(
    private readonly unit: Unit,
    start: number,
  ) {
    this.section = unit.file.section("line");
    const reader = this.section.at(start);
    this.addressSize = unit.addressSize;
    this.offsetSize = reader.enterUnit();
    this.programEnd = reader.end;
    this.version = checkVersion(reader, reader.fixed(2));
    if (this.version === 5) reader.skip(2);
    this.programStart = reader.fixed(this.offsetSize) + reader.position;
    this.addressStep = reader.byte();
    if (this.version >= 4) reader.skip(1);
    this.startsAsStatement = reader.byte() !== 0;
    this.lineBase = (reader.byte() << 24) >> 24;
    this.lineRange = reader.byte();
    if (this.lineRange === 0) throw this.section.damaged("is damaged");
    for (let count = reader.byte(); count > 1; count--) this.operandCounts.push(reader.byte());
    this.folders = this.version === 5 ? this.readList(reader) : this.readOldList(reader, false);
    this.files = this.version === 5 ? this.readList(reader) : this.readOldList(reader, true);
  }

  /** Empty for a number that the table lacks. */
  pathOf(number: number): string {
    return cached(this.paths, number, () => {
      const file = this.files[number];
      return file ? within(this.folderPath(file.folder), this.nameOf(file)) : "";
    });
  }

  /** Folder 0 is the one in which the compiler ran. */
  private folderPath(number: number): string {
    const folder = this.folders[number];
    const name = folder ? this.nameOf(folder) : "";
    if (number !== 0) return within(this.folderPath(0), name);
    return ABSOLUTE.test(name) ? name : (this.unit.root.string(Attribute.CompilationFolder) ?? name);
  }

  private nameOf({ form, name }: Listed): string {
    return this.unit.stringOf(form, name, this.section);
  }

  private readList(reader: Reader): Listed[] {
    const columns = Array.from({ length: reader.byte() }, () => [reader.unsigned(), reader.unsigned()]);
    const list: Listed[] = [];
    for (let count = reader.unsigned(); count > 0; count--) {
      const { position } = reader;
      const listed: Listed = { form: Form.Flag, name: 0, folder: 0 };
      for (const [content, form] of columns) {
        const value = readForm(reader, form, this);
        if (content === Content.FolderIndex) listed.folder = value;
        if (content !== Content.Path) continue;
        listed.form = form;
        listed.name = value;
      }
      if (reader.position === position) throw this.section.damaged("is damaged");
      list.push(listed);
    }
    return list;
  }

  private readOldList(reader: Reader, isOfFiles: boolean): (Listed | undefined)[] {
    const list: (Listed | undefined)[] = [undefined];
    for (;;) {
      const name = readForm(reader, Form.String, this);
      if (reader.position === name + 1) return list;
      // A file has its folder, its time and its size.
      const [folder] = isOfFiles ? [reader.unsigned(), reader.unsigned(), reader.unsigned()] : [0];
      list.push({ form: Form.String, name, folder });
    }
  }
}

function within(folder: string, path: string): string {
  if (folder === "" || path === "" || ABSOLUTE.test(path)) return path || folder;
  return folder.endsWith("/") ? folder + path : `${folder}/${path}`;
}
