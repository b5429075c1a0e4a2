import { FilterError } from "./filter-error.js";
import { compileGlob } from "./glob.js";
import { type Comparison, type FilterNode, parseFilter, type Token } from "./parse.js";

export type Predicate<Row> = (row: Row) => boolean;

interface IntegerField<Row> {
  readonly kind: "integer";
  readonly name: string;
  /** In bytes. Constants are cut to it, as in the kernel. */
  readonly size: number;
  readonly signed: boolean;
  /** Numbers are compared without allocating; bigints are for what they cannot hold. */
  read(row: Row): number | bigint;
  /**
   * Makes the field an address that can be compared with function names. It is called once, as the filter is compiled,
   * and returns the test whether a row's address lies in a function whose name is wanted. `plainNames` are
   * those of the wanted names that are no globs, and so can be looked up.
   */
  inFunction?(isWanted: Predicate<string>, plainNames: readonly string[]): Predicate<Row>;
}

export type FilterField<Row> =
  | IntegerField<Row>
  | { readonly kind: "string"; readonly name: string; read(row: Row): string }
  | { readonly kind: "array" | "stack"; readonly name: string };

type Fail = (reason: string, token: Token) => FilterError;

/**
 * Compiles a filter in the kernel's syntax. A field is read only when the outcome still depends on it, so a row can be
 * a cursor over a batch. Throws FilterError.
 */
export function compileFilter<Row>(filter: string, fields: readonly FilterField<Row>[]): Predicate<Row> {
  const fail: Fail = (reason, token) => new FilterError(reason, filter, token.position);
  const compile = (node: FilterNode): Predicate<Row> => {
    if (node.kind === "comparison") return compileComparison(node, fields, fail);
    if (node.kind === "not") return not(compile(node.operand));
    return join(node.kind, node.operands.map(compile));
  };
  return compile(parseFilter(filter));
}

function not<Row>(test: Predicate<Row>): Predicate<Row> {
  return (row) => !test(row);
}

/** A balanced tree, so that a chain of any length needs neither a loop nor a deep stack. */
function join<Row>(operator: "&&" | "||", tests: Predicate<Row>[]): Predicate<Row> {
  if (tests.length === 1) return tests[0];
  const left = join(operator, tests.slice(0, tests.length >> 1));
  const right = join(operator, tests.slice(tests.length >> 1));
  return operator === "&&" ? (row) => left(row) && right(row) : (row) => left(row) || right(row);
}

function compileComparison<Row>(node: Comparison, fields: readonly FilterField<Row>[], fail: Fail): Predicate<Row> {
  const name = node.field.text.replace(/\.function$/, "");
  const field = fields.find((candidate) => candidate.name === name);
  if (!field) throw fail(`no such field; there are ${fields.map((known) => known.name).join(", ")}`, node.field);
  const wantsFunction = name !== node.field.text;
  if (
    field.kind === "integer" &&
    field.inFunction &&
    (wantsFunction || node.quoted || !/^[-\d]/.test(node.value.text))
  ) {
    const test = field.inFunction(functionMatcher(node, fail), plainNamesIn(node.value.text));
    return node.operator.text === "!=" ? not(test) : test;
  }
  if (wantsFunction) throw fail(`${name} is not an address`, node.field);
  if (field.kind === "integer") return compareInteger(field, node, fail);
  if (field.kind !== "string") throw fail(`${name} is a list, which cannot be compared`, node.field);
  const matches = stringMatcher(node, fail);
  return (row) => matches(field.read(row));
}

function stringMatcher({ operator, value: { text } }: Comparison, fail: Fail): Predicate<string> {
  if (operator.text === "==") return (actual) => actual === text;
  if (operator.text === "!=") return (actual) => actual !== text;
  if (operator.text !== "~") throw fail("strings are compared with ==, != or ~", operator);
  return text.startsWith("!") ? not(compileGlob(text.slice(1))) : compileGlob(text);
}

/** The kernel takes a list of globs. The whole text counts too, for C++ names with spaces and commas. */
function functionMatcher({ operator, value }: Comparison, fail: Fail): Predicate<string> {
  if (!["==", "!=", "~"].includes(operator.text)) throw fail("functions are compared with ==, != or ~", operator);
  const globs = value.text.match(/[^\s,]+/g)?.map(compileGlob);
  if (!globs) throw fail("expected the name of a function", value);
  return join("||", [(name) => name === value.text, ...globs]);
}

function plainNamesIn(list: string): string[] {
  return list.split(/[\s,]+/).filter((word) => /^[\w.$@]+$/.test(word));
}

function compareInteger<Row>(field: IntegerField<Row>, node: Comparison, fail: Fail): Predicate<Row> {
  if (node.operator.text === "~") throw fail(`${field.name} is a number, and ~ needs a string`, node.operator);
  const exact = parseConstant(field, node, fail);
  const constant = Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
  // JavaScript orders numbers and bigints against each other exactly.
  const equals = (value: number | bigint): boolean => value >= constant && value <= constant;
  switch (node.operator.text) {
    case "==":
      return (row) => equals(field.read(row));
    case "!=":
      return (row) => !equals(field.read(row));
    case "<":
      return (row) => field.read(row) < constant;
    case "<=":
      return (row) => field.read(row) <= constant;
    case ">":
      return (row) => field.read(row) > constant;
    case ">=":
      return (row) => field.read(row) >= constant;
    default:
      return testBits(field, exact);
  }
}

function testBits<Row>(field: IntegerField<Row>, mask: bigint): Predicate<Row> {
  const low = Number(BigInt.asIntN(32, mask));
  const high = Number(BigInt.asIntN(32, mask >> 32n));
  return (row) => {
    const value = field.read(row);
    if (typeof value === "bigint") return (value & mask) !== 0n;
    return ((value & low) | (Math.floor(value / 2 ** 32) & high)) !== 0;
  };
}

function parseConstant<Row>(field: IntegerField<Row>, { value, quoted }: Comparison, fail: Fail): bigint {
  const match = quoted ? null : /^(-?)(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i.exec(value.text);
  if (!match) throw fail(`expected a number to compare ${field.name} with`, value);
  const [, minus, digits] = match;
  if (minus && !field.signed) throw fail(`${field.name} is never negative`, value);
  const magnitude = BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
  if (magnitude >> 64n) throw fail("this number does not fit in 64 bits", value);
  return (field.signed ? BigInt.asIntN : BigInt.asUintN)(field.size * 8, minus ? -magnitude : magnitude);
}
