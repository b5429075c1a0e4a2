// Reads the grammar of the Itanium C++ ABI, section 5.1, but for expressions and vendors' types.

import { Codes } from "./codes.js";
import { argumentsOf, type Part, text, UNCOMMON } from "./tree.js";
import {
  ABBREVIATED_ARGUMENTS,
  ABBREVIATIONS,
  ABOUT_FUNCTIONS,
  ABOUT_TYPES,
  ABOUT_VARIABLES,
  BUILT_IN_TYPES,
  LITERAL_SUFFIXES,
  OPERATORS,
  spelledOut,
} from "./words.js";

const MARKS: Readonly<Record<string, string>> = { P: "*", R: "&", O: "&&" };

/** The name in a symbol that starts with `_Z`. The signature after it is not even read. */
export function parseName(mangled: string): Part {
  return new Parser(new Codes(mangled, 2)).symbol();
}

class Parser {
  /** The parts that later codes can refer back to. */
  private readonly seen: Part[] = [];
  /** Of the name last read: its qualifiers, and whether it is one of those that state no result. */
  private qualifiers = "";
  private lacksResult = false;

  constructor(private readonly codes: Codes) {}

  symbol(): Part {
    const { codes } = this;
    if (codes.letter !== "T" && codes.letter !== "G") return this.name();
    const aboutType = codes.lookUp(ABOUT_TYPES, 2);
    if (aboutType) return text(aboutType, this.type());
    const aboutVariable = codes.lookUp(ABOUT_VARIABLES, 2);
    if (aboutVariable) return text(aboutVariable, this.name());
    for (const [pattern, wording] of ABOUT_FUNCTIONS) {
      const code = pattern.exec(codes.rest)?.[0];
      if (code && codes.takes(code)) return text(wording, this.entity(true));
    }
    throw UNCOMMON;
  }

  /** A variable, or a function with its signature. */
  private entity(showsResult: boolean): Part {
    const name = this.name();
    const { qualifiers, lacksResult } = this;
    if (this.endsTypes) return name;
    const result = argumentsOf(name) && !lacksResult ? this.type() : undefined;
    return { kind: "function", name, result: showsResult ? result : undefined, parameters: this.types(), qualifiers };
  }

  private name(): Part {
    const { codes } = this;
    if (codes.takes("N")) return this.nestedName();
    if (codes.takes("Z")) return this.localName();
    const isNew = !codes.isAtBackReference;
    const lacksResult = codes.pair === "cv";
    let name = codes.takes("St") ? member("std", this.simpleName()) : isNew ? this.simpleName() : this.backReference();
    if (codes.takes("I")) name = this.instance(isNew ? this.remember(name) : name);
    this.qualifiers = "";
    this.lacksResult = lacksResult;
    return name;
  }

  private nestedName(): Part {
    const { codes } = this;
    const qualifiers = codes.qualifiers() + codes.referenceQualifier();
    let lacksResult = false;
    let name: Part | undefined = codes.takes("St") ? "std" : codes.letter === "S" ? this.backReference() : undefined;
    for (let isNew = false; !codes.takes("E"); isNew = true) {
      if (name && isNew) this.remember(name);
      // This marks a variable whose initializer holds a lambda.
      codes.takes("M");
      const { letter } = codes;
      if (letter !== "I") lacksResult = letter === "C" || letter === "D" || codes.pair === "cv";
      if (name === undefined) name = letter === "T" ? this.parameter() : this.simpleName();
      else if (codes.takes("I")) name = this.instance(name);
      else name = letter === "C" || letter === "D" ? this.structor(name) : member(name, this.simpleName());
    }
    if (name === undefined) throw UNCOMMON;
    this.qualifiers = qualifiers;
    this.lacksResult = lacksResult;
    return name;
  }

  private localName(): Part {
    const { codes } = this;
    const owner = this.entity(false);
    codes.expect("E");
    const name = member(owner, this.name());
    // Namesakes in one function are numbered, which is not shown.
    if (codes.takes("__")) codes.ordinal(10);
    else if (codes.takes("_")) codes.digits();
    return name;
  }

  private simpleName(): Part {
    const { codes } = this;
    codes.takes("L");
    return this.tagged(codes.isAtDigit ? codes.identifier() : this.nameWithoutIdentifier());
  }

  private nameWithoutIdentifier(): Part {
    const { codes } = this;
    if (codes.takes("Ut")) return this.remember(`{unnamed type#${codes.ordinal(10) + 1}}`);
    if (codes.takes("cv")) return text("operator ", this.type());
    if (codes.takes("li")) return `operator"" ${codes.identifier()}`;
    if (codes.takes("Ul")) {
      const parameters = this.types();
      codes.expect("E");
      return { kind: "lambda", parameters, number: codes.ordinal(10) + 1 };
    }
    const sign = codes.lookUp(OPERATORS, 2);
    if (sign === undefined) throw UNCOMMON;
    return `operator${sign}`;
  }

  private tagged(name: Part): Part {
    let tagged = name;
    while (this.codes.takes("B")) tagged = text(tagged, `[abi:${this.codes.identifier()}]`);
    return tagged;
  }

  private structor(owner: Part): Part {
    const { codes } = this;
    const tilde = codes.letter === "D" ? "~" : "";
    codes.at++;
    const isInherited = codes.takes("I");
    if (!codes.isAtDigit) throw UNCOMMON;
    codes.at++;
    const type = isInherited ? this.type() : owner;
    const name = identifierOf(type);
    const isInStd = typeof type === "object" && type.kind === "member" && type.owner === "std";
    const isAbbreviated = isInStd && Object.hasOwn(ABBREVIATED_ARGUMENTS, name);
    if (isInherited) return member(owner, isAbbreviated ? `basic_${name}` : name);
    if (isAbbreviated) return member(spelledOut(name), `${tilde}basic_${name}`);
    return member(owner, this.tagged(tilde + name));
  }

  private backReference(): Part {
    const { codes } = this;
    codes.expect("S");
    const abbreviated = codes.lookUp(ABBREVIATIONS, 1);
    const part = abbreviated ? member("std", abbreviated) : this.seen.at(codes.ordinal(36));
    if (part === undefined) throw UNCOMMON;
    return part;
  }

  private parameter(): Part {
    this.codes.expect("T");
    return { kind: "parameter", index: this.codes.ordinal(10) };
  }

  private instance(template: Part): Part {
    return { kind: "instance", template, args: this.arguments() };
  }

  private arguments(): Part[] {
    const { codes } = this;
    const args: Part[] = [];
    while (!codes.takes("E")) {
      if (codes.takes("J") || codes.takes("I")) args.push({ kind: "pack", args: this.arguments() });
      else if (codes.takes("XadL_Z")) args.push(this.address());
      else if (codes.takes("LDnE")) args.push("decltype(nullptr)");
      else args.push(codes.takes("L") ? this.literal() : this.type());
    }
    return args;
  }

  private address(): Part {
    const entity = this.entity(true);
    this.codes.expect("EE");
    if (typeof entity === "string" || entity.kind === "member") return text("&", entity);
    const isPlainMember = entity.kind === "function" && entity.qualifiers === "" && isMember(entity.name);
    return isPlainMember ? text("&", entity.name) : text("&(", entity, ")");
  }

  private literal(): Part {
    const { codes } = this;
    const type = this.type();
    const value = (codes.takes("n") ? "-" : "") + codes.digits();
    codes.expect("E");
    if (value === "" || type === "float" || type === "double") throw UNCOMMON;
    if (type === "bool" && (value === "0" || value === "1")) return value === "1" ? "true" : "false";
    const hasSuffix = typeof type === "string" && Object.hasOwn(LITERAL_SUFFIXES, type);
    return hasSuffix ? value + LITERAL_SUFFIXES[type] : text("(", type, `)${value}`);
  }

  private get endsTypes(): boolean {
    const { letter, pair } = this.codes;
    return letter === "" || letter === "E" || letter === "." || pair === "RE" || pair === "OE";
  }

  private types(): Part[] {
    const types = [this.type()];
    while (!this.endsTypes) types.push(this.type());
    return types.length === 1 && types[0] === "void" ? [] : types;
  }

  private type(): Part {
    const { codes } = this;
    const builtIn = codes.lookUp(BUILT_IN_TYPES, codes.letter === "D" ? 2 : 1);
    if (builtIn) return builtIn;
    if (!codes.isAtBackReference) return this.remember(this.newType());
    const known = this.backReference();
    return codes.takes("I") ? this.remember(this.instance(known)) : known;
  }

  private newType(): Part {
    const { codes } = this;
    const { letter } = codes;
    if (letter === "N" || letter === "Z" || letter === "S" || codes.isAtDigit) return this.name();
    const sign = codes.lookUp(MARKS, 1);
    if (sign) return { kind: "marked", type: this.type(), mark: sign };
    const qualifiers = codes.qualifiers();
    if (codes.takes("DoF")) return this.functionType(` noexcept${qualifiers}`);
    if (codes.takes("F")) return this.functionType(qualifiers);
    if (qualifiers) return { kind: "marked", type: this.type(), mark: qualifiers };
    if (codes.takes("M")) return { kind: "member pointer", owner: this.type(), type: this.type() };
    if (codes.takes("Dp")) return { kind: "expansion", pattern: this.type() };
    if (codes.takes("A")) {
      const length = codes.digits();
      codes.expect("_");
      return { kind: "array", length, element: this.type() };
    }
    const parameter = this.parameter();
    return codes.takes("I") ? this.instance(this.remember(parameter)) : parameter;
  }

  private functionType(qualifiers: string): Part {
    const { codes } = this;
    const result = this.type();
    const parameters = this.types();
    const reference = codes.referenceQualifier();
    codes.expect("E");
    return { kind: "function", name: undefined, result, parameters, qualifiers: qualifiers + reference };
  }

  private remember(part: Part): Part {
    this.seen.push(part);
    return part;
  }
}

function member(owner: Part, name: Part): Part {
  return { kind: "member", owner, name };
}

function isMember(name: Part | undefined): name is Part {
  return typeof name === "object" && name.kind === "member";
}

/** What a class calls its constructors. */
function identifierOf(type: Part): string {
  if (typeof type === "string") {
    if (type.startsWith("{")) throw UNCOMMON;
    return type;
  }
  if (type.kind === "member") return identifierOf(type.name);
  if (type.kind === "instance") return identifierOf(type.template);
  if (type.kind === "text") return identifierOf(type.parts[0]);
  throw UNCOMMON;
}
