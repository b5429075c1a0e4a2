import { cached } from "../../../decoder/memory/cached.js";
import { withoutTemplateArguments } from "../../../synth/filter/name-parts.js";
import { Attribute, Tag } from "./codes.js";
import type { SourceFunction } from "./debug-info.js";
import { LineHeader } from "./line-header.js";
import { Nesting } from "./nesting.js";
import { once } from "./once.js";
import type { Entry, Unit } from "./unit.js";

/** Code refers to its abstract function, and that to its declaration. Only damage makes a long chain. */
const MAX_REFERENCES = 16;
/** One for each edition of the standard. */
const CPP_LANGUAGES = [0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b];

/** What entries refer to, in any unit: functions, and the files of line tables. Each is read once. */
export class Declarations {
  private readonly headers = new Map<Unit, LineHeader | undefined>();
  private readonly functions = new Map<Unit, Map<number, SourceFunction>>();
  private readonly nestings = new Map<Unit, () => Nesting>();

  constructor(private readonly show: (rawName: string) => string) {}

  lineHeaderOf({ linked }: Unit): LineHeader | undefined {
    return cached(this.headers, linked, () => {
      const start = linked.root.number(Attribute.LineTable);
      return start === undefined ? undefined : new LineHeader(linked, start);
    });
  }

  /** The path that an attribute numbers. */
  fileOf(entry: Entry, attribute: Attribute): string | undefined {
    const number = entry.number(attribute);
    return number === undefined ? undefined : this.lineHeaderOf(entry.unit)?.pathOf(number);
  }

  /** The function whose code an entry describes. */
  functionOf(code: Entry): SourceFunction {
    let entry = code;
    for (let count = 0; count < MAX_REFERENCES && !hasMangledName(entry); count++) {
      const origin = entry.reference(Attribute.AbstractOrigin);
      if (!origin) break;
      entry = origin;
    }
    const known = cached(this.functions, entry.unit, () => new Map());
    return cached(known, entry.position, () => this.describe(entry));
  }

  private describe(entry: Entry): SourceFunction {
    const chain = chainOf(entry);
    const mangled = mangledNameOf(chain);
    const name = mangled === undefined ? this.qualifiedNameOf(chain) : this.show(mangled);
    const linkageName = mangled ?? plainNameOf(chain) ?? "";
    return {
      name,
      linkageName,
      aliases: [linkageName, withoutTemplateArguments(name)],
      file: firstOf(chain, (it) => this.fileOf(it, Attribute.DeclarationFile)) ?? "",
      line: firstOf(chain, (it) => it.number(Attribute.DeclarationLine)) ?? 0,
    };
  }

  /** gcc gives no mangled name to what is private to a unit. Without their scopes, all lambdas would have one name. */
  private qualifiedNameOf(first: readonly Entry[]): string {
    let name = plainNameOf(first) ?? "";
    for (let chain = first, count = 0; count < MAX_REFERENCES; count++) {
      const parent = this.scopeOf(chain[chain.length - 1]);
      if (!parent) break;
      chain = chainOf(parent);
      const mangled = parent.tag === Tag.Subprogram ? mangledNameOf(chain) : undefined;
      if (mangled !== undefined) return `${this.show(mangled)}::${name}`;
      name = `${plainNameOf(chain) ?? unnamedScope(parent, name)}::${name}`;
    }
    return name;
  }

  /** A function that other units can call by its plain name is `extern "C"`, wherever it is declared. */
  private scopeOf(declaration: Entry): Entry | undefined {
    const { unit } = declaration;
    const language = unit.root.number(Attribute.Language);
    if (language !== undefined && !CPP_LANGUAGES.includes(language)) return undefined;
    const nesting = cached(this.nestings, unit, () => once(() => new Nesting(unit)));
    const parent = nesting().parentOf(declaration);
    return parent?.tag === Tag.Namespace && declaration.form(Attribute.External) ? undefined : parent;
  }
}

/** An entry, and those that complete it. The last is its declaration. */
function chainOf(first: Entry): Entry[] {
  const chain: Entry[] = [];
  for (let entry: Entry | undefined = first; entry && chain.length < MAX_REFERENCES; ) {
    chain.push(entry);
    entry = entry.reference(Attribute.AbstractOrigin) ?? entry.reference(Attribute.Specification);
  }
  return chain;
}

/** Each fact comes from the first entry that states it. */
function firstOf<T>(chain: readonly Entry[], read: (entry: Entry) => T | undefined): T | undefined {
  return chain.reduce<T | undefined>((found, entry) => found ?? read(entry), undefined);
}

function mangledNameOf(chain: readonly Entry[]): string | undefined {
  return firstOf(chain, (entry) => entry.string(Attribute.LinkageName) ?? entry.string(Attribute.MipsLinkageName));
}

function plainNameOf(chain: readonly Entry[]): string | undefined {
  return firstOf(chain, (entry) => entry.string(Attribute.Name));
}

function unnamedScope(scope: Entry, member: string): string {
  if (scope.tag === Tag.Namespace) return "(anonymous namespace)";
  return `{${member.startsWith("operator()") ? "lambda" : "type"}:${scope.number(Attribute.DeclarationLine) ?? 0}}`;
}

function hasMangledName(entry: Entry): boolean {
  return (entry.form(Attribute.LinkageName) ?? entry.form(Attribute.MipsLinkageName)) !== undefined;
}
