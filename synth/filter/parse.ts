import { FilterError } from "./filter-error.js";

export interface Token {
  readonly text: string;
  readonly position: number;
}

export interface Comparison {
  readonly kind: "comparison";
  readonly field: Token;
  readonly operator: Token;
  /** Without its quotes. */
  readonly value: Token;
  readonly quoted: boolean;
}

export type FilterNode =
  | Comparison
  | { readonly kind: "not"; readonly operand: FilterNode }
  | { readonly kind: "&&" | "||"; readonly operands: FilterNode[] };

const MAX_NESTING = 100;
const MAX_LENGTH = 65_536;
const SPACE = /\s*/y;
const FIELD = /[A-Za-z_][\w.]*/y;
const OPERATOR = /[=!<>]=|[<>~]|&(?!&)/y;
const QUOTED = /"[^"]*"|'[^']*'/y;
const WORD = /[^\s()&|"'=<>]+/y;

export function parseFilter(filter: string): FilterNode {
  if (filter.length > MAX_LENGTH) throw new FilterError(`longer than ${MAX_LENGTH} characters`, filter, MAX_LENGTH);
  return new Parser(filter).whole();
}

class Parser {
  private position = 0;

  constructor(private readonly filter: string) {}

  whole(): FilterNode {
    const node = this.alternatives(0);
    if (this.position === this.filter.length) return node;
    throw this.error(this.filter[this.position] === ")" ? "this ) closes nothing" : "expected && or ||");
  }

  private alternatives(depth: number): FilterNode {
    return this.chain("||", () => this.chain("&&", () => this.operand(depth)));
  }

  private chain(kind: "&&" | "||", operand: () => FilterNode): FilterNode {
    const operands = [operand()];
    while (this.accept(kind)) operands.push(operand());
    return operands.length === 1 ? operands[0] : { kind, operands };
  }

  private operand(depth: number): FilterNode {
    if (depth > MAX_NESTING) throw this.error(`nested more than ${MAX_NESTING} deep`);
    if (this.accept("!")) return { kind: "not", operand: this.operand(depth + 1) };
    const opening = this.position;
    if (!this.accept("(")) return this.comparison();
    const inner = this.alternatives(depth + 1);
    if (this.accept(")")) return inner;
    if (this.position < this.filter.length) throw this.error("expected &&, || or )");
    throw new FilterError("this ( is never closed", this.filter, opening);
  }

  private comparison(): Comparison {
    const field = this.expect(FIELD, "expected the name of a field");
    const operator = this.expect(OPERATOR, "expected one of == != < <= > >= & ~");
    this.skipSpace();
    const quoted = /["']/.test(this.filter.charAt(this.position));
    const token = quoted ? this.expect(QUOTED, "this quote is never closed") : this.expect(WORD, "expected a value");
    const value = quoted ? { ...token, text: token.text.slice(1, -1) } : token;
    return { kind: "comparison", field, operator, value, quoted };
  }

  private accept(text: string): boolean {
    this.skipSpace();
    if (!this.filter.startsWith(text, this.position)) return false;
    this.position += text.length;
    return true;
  }

  private expect(pattern: RegExp, reason: string): Token {
    this.skipSpace();
    const position = this.position;
    pattern.lastIndex = position;
    if (!pattern.test(this.filter)) throw this.error(reason);
    this.position = pattern.lastIndex;
    return { text: this.filter.slice(position, this.position), position };
  }

  private skipSpace(): void {
    SPACE.lastIndex = this.position;
    SPACE.test(this.filter);
    this.position = SPACE.lastIndex;
  }

  private error(reason: string): FilterError {
    return new FilterError(reason, this.filter, this.position);
  }
}
