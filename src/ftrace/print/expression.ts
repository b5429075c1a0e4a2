import { sizeOfType } from "../event-format.js";
import { required, Unprintable } from "./context.js";

/** The part of C that print formats use. */
export type Expression =
  | { kind: "number"; value: bigint }
  | { kind: "string"; value: string }
  | { kind: "name"; name: string }
  | { kind: "field"; name: string }
  | { kind: "unary"; operator: string; operand: Expression }
  | { kind: "binary"; operator: string; left: Expression; right: Expression }
  | { kind: "choice"; condition: Expression; whenTrue: Expression; whenFalse: Expression }
  | { kind: "cast"; type: string; operand: Expression }
  | { kind: "sizeof"; type: string }
  | { kind: "index"; array: Expression; index: Expression }
  | { kind: "call"; name: string; args: Expression[] }
  | { kind: "list"; items: Expression[] };

const MAX_LENGTH = 1 << 20;
/** Bounds the height of the tree, and with it the recursion of everything that walks it. */
const MAX_DEPTH = 400;
const TOKEN = /\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|\w+|->|<<|>>|[<>=!]=|&&|\|\||\S)/gsy;
const NAME = /^[A-Za-z_]/;
const LOOSEST_FIRST = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"];
const PRECEDENCE = new Map(LOOSEST_FIRST.flatMap((group, rank) => group.split(" ").map((token) => [token, rank])));
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r" };

export function unescapeC(text: string): string {
  return text.replace(/\\(.)/gs, (_, character: string) => ESCAPES[character] ?? character);
}

/** Parses expressions that are separated by commas. */
export function parseExpressions(text: string): Expression[] {
  if (text.length > MAX_LENGTH) throw new Unprintable();
  return new Parser(Array.from(text.matchAll(TOKEN), (match) => match[1])).list("");
}

class Parser {
  private position = 0;
  private depth = 0;

  constructor(private readonly tokens: string[]) {}

  list(closer: string): Expression[] {
    const items: Expression[] = [];
    while (!this.accept(closer)) {
      items.push(this.choice());
      if (this.peek() !== closer) this.expect(",");
    }
    return items;
  }

  private choice(): Expression {
    const outerDepth = this.descend();
    let result = this.binary(0);
    if (this.accept("?")) {
      const whenTrue = this.choice();
      this.expect(":");
      result = { kind: "choice", condition: result, whenTrue, whenFalse: this.choice() };
    }
    this.depth = outerDepth;
    return result;
  }

  private binary(lowestRank: number): Expression {
    let left = this.unary();
    for (;;) {
      const rank = PRECEDENCE.get(this.peek());
      if (rank === undefined || rank < lowestRank) return left;
      this.descend();
      left = { kind: "binary", operator: this.next(), left, right: this.binary(rank + 1) };
    }
  }

  private unary(): Expression {
    if (/^[-+!~&*]$/.test(this.peek())) {
      this.descend();
      return { kind: "unary", operator: this.next(), operand: this.unary() };
    }
    if (this.startsCast()) {
      this.descend();
      return { kind: "cast", type: this.typeInParentheses(), operand: this.unary() };
    }
    return this.suffixes(this.primary());
  }

  private suffixes(operand: Expression): Expression {
    if (operand.kind === "name" && operand.name === "REC" && this.accept("->")) {
      return this.suffixes({ kind: "field", name: this.next() });
    }
    if (!this.accept("[")) return operand;
    this.descend();
    const index = this.choice();
    this.expect("]");
    return this.suffixes({ kind: "index", array: operand, index });
  }

  private primary(): Expression {
    if (this.peek().startsWith('"')) return this.adjacentStrings();
    const token = this.next();
    if (token === "{") return { kind: "list", items: this.list("}") };
    if (token === "(") {
      const inner = this.choice();
      this.expect(")");
      return inner;
    }
    if (token === "sizeof") return { kind: "sizeof", type: this.typeInParentheses() };
    if (!NAME.test(token)) return { kind: "number", value: parseNumber(token) };
    return this.accept("(") ? { kind: "call", name: token, args: this.list(")") } : { kind: "name", name: token };
  }

  private adjacentStrings(): Expression {
    let value = "";
    while (this.peek().startsWith('"')) {
      if (this.peek().length < 2) throw new Unprintable();
      value += unescapeC(this.next().slice(1, -1));
    }
    return { kind: "string", value };
  }

  /** Without the kernel's typedefs, `(word)` is a cast if the word is a known type or an operand follows. */
  private startsCast(): boolean {
    if (this.peek() !== "(" || !NAME.test(this.peek(1))) return false;
    let end = 2;
    while (NAME.test(this.peek(end))) end++;
    while (this.peek(end) === "*") end++;
    if (this.peek(end) !== ")") return false;
    return end > 2 || sizeOfType(this.peek(1), 8) !== undefined || /^(?:[\w("~]|!$)/.test(this.peek(end + 1));
  }

  private typeInParentheses(): string {
    const words: string[] = [];
    this.expect("(");
    while (!this.accept(")")) words.push(this.next());
    return words.join(" ");
  }

  private descend(): number {
    if (this.depth >= MAX_DEPTH) throw new Unprintable();
    return this.depth++;
  }

  private peek(ahead = 0): string {
    return this.tokens[this.position + ahead] ?? "";
  }

  private next(): string {
    return required(this.tokens[this.position++]);
  }

  private accept(token: string): boolean {
    if (this.peek() !== token) return false;
    this.position++;
    return true;
  }

  private expect(token: string): void {
    if (!this.accept(token)) throw new Unprintable();
  }
}

function parseNumber(token: string): bigint {
  if (token.length > 2 && token.startsWith("'")) return BigInt(unescapeC(token.slice(1, -1)).charCodeAt(0));
  const digits = required(/^(0x[\da-f]{1,32}|0[0-7]{0,32}|[1-9]\d{0,32})[ul]{0,3}$/i.exec(token)?.[1]);
  return BigInt.asUintN(64, BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits));
}
