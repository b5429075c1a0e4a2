import { Attribute } from "./codes.js";
import type { SourceFunction } from "./debug-info.js";
import { LineHeader } from "./line-header.js";
import type { Entry, Unit } from "./unit.js";

/** Code refers to its abstract function, and that to its declaration. Only damage makes a long chain. */
const MAX_REFERENCES = 16;

/** What entries refer to, in any unit: functions, and the files of line tables. Each is read once. */
export class Declarations {
  private readonly headers = new Map<Unit, LineHeader>();
  private readonly functions = new Map<Unit, Map<number, SourceFunction>>();

  constructor(private readonly show: (rawName: string) => string) {}

  lineHeaderOf({ linked }: Unit): LineHeader | undefined {
    let header = this.headers.get(linked);
    if (!header) {
      const start = linked.root.number(Attribute.LineTable);
      if (start === undefined) return undefined;
      header = new LineHeader(linked, start);
      this.headers.set(linked, header);
    }
    return header;
  }

  /** The path that an attribute numbers. */
  fileOf(entry: Entry, attribute: Attribute): string | undefined {
    const number = entry.number(attribute);
    return number === undefined ? undefined : this.lineHeaderOf(entry.unit)?.pathOf(number);
  }

  /** The function whose code an entry describes. */
  functionOf(code: Entry): SourceFunction {
    let entry = code;
    for (let count = 0; count < MAX_REFERENCES && !linkageNameOf(entry); count++) {
      const origin = entry.reference(Attribute.AbstractOrigin);
      if (!origin) break;
      entry = origin;
    }
    const known = this.functions.get(entry.unit) ?? new Map<number, SourceFunction>();
    this.functions.set(entry.unit, known);
    const found = known.get(entry.position) ?? this.describe(entry);
    known.set(entry.position, found);
    return found;
  }

  /** Each fact comes from the first entry of the chain that states it. */
  private describe(first: Entry): SourceFunction {
    let mangled: string | undefined;
    let plain: string | undefined;
    let file: string | undefined;
    let line: number | undefined;
    for (let entry: Entry | undefined = first, count = 0; entry && count < MAX_REFERENCES; count++) {
      const attribute = linkageNameOf(entry);
      mangled ??= attribute && entry.string(attribute);
      plain ??= entry.string(Attribute.Name);
      file ??= this.fileOf(entry, Attribute.DeclarationFile);
      line ??= entry.number(Attribute.DeclarationLine);
      entry = entry.reference(Attribute.AbstractOrigin) ?? entry.reference(Attribute.Specification);
    }
    const linkageName = mangled ?? plain ?? "";
    return { name: this.show(linkageName), linkageName, file: file ?? "", line: line ?? 0 };
  }
}

function linkageNameOf(entry: Entry): Attribute | undefined {
  if (entry.form(Attribute.LinkageName)) return Attribute.LinkageName;
  return entry.form(Attribute.MipsLinkageName) && Attribute.MipsLinkageName;
}
