import { argumentsOf, type Compound, type FunctionPart, type Part, UNCOMMON } from "./tree.js";

/** Back references let a short name expand exponentially. */
const MAX_STEPS = 20_000;
const MAX_LENGTH = 1 << 16;
const MAX_DEPTH = 256;

/** Formats a name as the GNU tools do. */
export function printName(name: Part): string {
  return new Printer().print(name);
}

class Printer {
  private steps = 0;
  private depth = 0;
  /** What template parameters stand for here. Those in the signature of a lambda are its own `auto`s. */
  private args: readonly Part[] | "auto" = [];
  /** Within an expansion: which element of each pack is meant, and how many there are. */
  private round: { readonly index: number; count: number | undefined } | undefined;

  /** `declarator` is what the types around this one have added, such as `*` or `(*)(int)`. */
  print(part: Part, declarator = ""): string {
    if (++this.steps > MAX_STEPS || this.depth > MAX_DEPTH) throw UNCOMMON;
    if (typeof part === "string") return part + declarator;
    this.depth++;
    const printed = this.printCompound(part, declarator);
    this.depth--;
    if (printed.length > MAX_LENGTH) throw UNCOMMON;
    return printed;
  }

  private printCompound(part: Compound, declarator: string): string {
    switch (part.kind) {
      case "member":
        return `${this.print(part.owner)}::${this.print(part.name)}${declarator}`;
      case "instance":
        return this.instance(this.print(part.template), part.args) + declarator;
      case "text":
        return part.parts.map((it) => this.print(it)).join("") + declarator;
      case "pack":
        return this.list(part.args);
      case "expansion":
        return this.expansion(part.pattern);
      case "parameter":
        return this.withArgument(part.index, (arg) => this.print(arg, declarator));
      case "marked":
        return this.marked(part.mark, part.type, declarator);
      case "member pointer":
        return this.print(part.type, ` ${this.print(part.owner)}::*${declarator}`);
      case "array":
        return this.print(part.element, `${beforeBounds(declarator)}[${part.length}]`);
      case "lambda":
        return `{lambda(${this.within("auto", () => this.list(part.parameters))})#${part.number}}${declarator}`;
      case "function":
        return this.function(part, declarator);
    }
  }

  private instance(template: string, args: readonly Part[]): string {
    const printed = args.map((arg) => this.print(arg));
    const list = joined(printed);
    // The space that keeps two brackets apart is left out after an empty pack.
    const space = list.endsWith(">") && !endsInEmptyPack(args, printed) ? " " : "";
    return `${template}${template.endsWith("<") ? " " : ""}<${list}${space}>`;
  }

  private list(parts: readonly Part[]): string {
    return joined(parts.map((part) => this.print(part)));
  }

  private expansion(pattern: Part): string {
    const outer = this.round;
    const printed: string[] = [];
    for (let index = 0, count = 1; index < count; index++) {
      this.round = { index, count: undefined };
      const element = this.print(pattern);
      if (this.round.count === undefined) throw UNCOMMON;
      count = this.round.count;
      if (count > 0) printed.push(element);
    }
    this.round = outer;
    return printed.join(", ");
  }

  /** A parameter inside an argument would be that of another template, so none is known there. */
  private withArgument(index: number, print: (arg: Part) => string): string {
    const arg = this.argument(index);
    return this.within([], () => print(arg));
  }

  private argument(index: number): Part {
    if (this.args === "auto") return `auto:${index + 1}`;
    const arg = this.args.at(index);
    if (arg === undefined) throw UNCOMMON;
    if (typeof arg === "string" || arg.kind !== "pack") return arg;
    if (!this.round) throw UNCOMMON;
    this.round.count ??= arg.args.length;
    return arg.args[this.round.index] ?? "";
  }

  private marked(mark: string, type: Part, declarator: string): string {
    if (typeof type === "string") return type + mark + declarator;
    if (type.kind === "parameter") return this.withArgument(type.index, (arg) => this.marked(mark, arg, declarator));
    // The qualifiers of an array are those of its elements.
    if (type.kind === "array" && mark.startsWith(" "))
      return this.print({ ...type, element: { kind: "marked", type: type.element, mark } }, declarator);
    // The GNU tools have ways of their own with qualifiers on a function, and with two sets of them.
    const isQualified = type.kind === "marked" && type.mark.startsWith(" ") && type.mark !== mark;
    if (mark.startsWith(" ") && (type.kind === "function" || isQualified)) throw UNCOMMON;
    if (type.kind !== "marked") return this.print(type, mark + declarator);
    // A template's argument may bring a second reference or `const`, which collapse.
    if (mark === "&" && type.mark === "&&") return this.print(type.type, mark + declarator);
    const isRepeated = mark !== "*" && (mark === type.mark || (mark === "&&" && type.mark === "&"));
    return this.print(type, isRepeated ? declarator : mark + declarator);
  }

  private function({ name, result, parameters, qualifiers }: FunctionPart, declarator: string): string {
    const head = name === undefined ? declarator && `(${declarator.trimStart()})` : this.print(name);
    return this.within((name && argumentsOf(name)) || this.args, () => {
      const signature = `${head}(${this.list(parameters)})${qualifiers}`;
      if (result === undefined) return signature;
      const printed = this.print(result, " ");
      // A result that is a pointer to a function or an array goes round the signature, by rules of its own.
      if (!printed.endsWith(" ")) throw UNCOMMON;
      return printed + signature;
    });
  }

  private within(args: Printer["args"], print: () => string): string {
    const outer = this.args;
    this.args = args;
    const printed = print();
    this.args = outer;
    return printed;
  }
}

/** Empty packs at the end leave no comma. */
function joined(printed: readonly string[]): string {
  return printed.slice(0, printed.findLastIndex((it) => it !== "") + 1).join(", ");
}

function endsInEmptyPack(args: readonly Part[], printed: readonly string[]): boolean {
  return args.length > 1 && printed.at(-1) === "";
}

function beforeBounds(declarator: string): string {
  if (declarator === "") return " ";
  const isOfBounds = declarator.endsWith("]") && (declarator.startsWith(" [") || declarator.startsWith(" ("));
  return isOfBounds ? declarator : ` (${declarator.trimStart()}) `;
}
