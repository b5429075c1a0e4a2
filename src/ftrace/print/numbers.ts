import { type EventField, sizeOfType } from "../event-format.js";
import type { Payload } from "../payload.js";
import { type PrintScope, required, Unprintable } from "./context.js";
import type { Expression } from "./expression.js";

/** As in perf, every value is an unsigned 64-bit integer until a conversion such as `%d` gives it a sign. */
export type NumberReader = (payload: Payload) => bigint;

/** An array, or any field seen as bytes. */
interface ArrayReader {
  readonly elementSize: number;
  read(payload: Payload): Payload;
}

const truth = (condition: boolean): bigint => (condition ? 1n : 0n);
const divisor = (value: bigint): bigint => required(value === 0n ? undefined : value);

const UNARY: Record<string, (a: bigint) => bigint> = {
  "-": (a) => -a,
  "+": (a) => a,
  "~": (a) => ~a,
  "!": (a) => truth(a === 0n),
};

const BINARY: Record<string, (a: bigint, b: bigint) => bigint> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / divisor(b),
  "%": (a, b) => a % divisor(b),
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << (b & 63n),
  ">>": (a, b) => a >> (b & 63n),
  "==": (a, b) => truth(a === b),
  "!=": (a, b) => truth(a !== b),
  "<": (a, b) => truth(a < b),
  ">": (a, b) => truth(a > b),
  "<=": (a, b) => truth(a <= b),
  ">=": (a, b) => truth(a >= b),
  "&&": (a, b) => truth(a !== 0n && b !== 0n),
  "||": (a, b) => truth(a !== 0n || b !== 0n),
};

const DYNAMIC_DATA = /^__get_(?:rel_)?(?:dynamic_array|str|bitmask|cpumask|sockaddr)$/;
const DYNAMIC_LENGTH = /^__get_(?:rel_)?dynamic_array_len$/;

/** The field that `REC->name`, or a helper's bare `name`, refers to. */
export function fieldOf(expression: Expression | undefined, { format }: PrintScope): EventField {
  if (expression?.kind !== "field" && expression?.kind !== "name") throw new Unprintable();
  const isNamed = (field: EventField): boolean => field.name === expression.name;
  return required(format.fields.find(isNamed) ?? format.commonFields.find(isNamed));
}

export function compileNumber(expression: Expression | undefined, scope: PrintScope): NumberReader {
  switch (expression?.kind) {
    case "number":
      return () => expression.value;
    case "name":
      // An enumerator that the kernel left unexpanded. perf takes it for zero.
      return () => 0n;
    case "sizeof": {
      const size = BigInt(required(sizeOfType(expression.type, scope.longSize)));
      return () => size;
    }
    case "field": {
      const { offset, size } = fieldOf(expression, scope);
      return (payload) => required(payload.unsigned(offset, size));
    }
    case "unary": {
      const apply = required(UNARY[expression.operator]);
      const operand = compileNumber(expression.operand, scope);
      return (payload) => BigInt.asUintN(64, apply(operand(payload)));
    }
    case "binary": {
      const apply = BINARY[expression.operator];
      const left = compileNumber(expression.left, scope);
      const right = compileNumber(expression.right, scope);
      return (payload) => BigInt.asUintN(64, apply(left(payload), right(payload)));
    }
    case "choice":
      return compileChoice(expression, scope, compileNumber);
    case "cast": {
      const bits = 8 * (sizeOfType(expression.type, 8) ?? 8);
      const operand = compileNumber(expression.operand, scope);
      return (payload) => BigInt.asUintN(bits, operand(payload));
    }
    case "index": {
      const { elementSize, read } = compileArray(expression.array, scope);
      const index = compileNumber(expression.index, scope);
      return (payload) => required(read(payload).unsigned(Number(index(payload)) * elementSize, elementSize));
    }
    case "call":
      return compileCall(expression.name, expression.args, scope);
    default:
      throw new Unprintable();
  }
}

export function compileChoice<Rest extends unknown[], Result>(
  choice: Extract<Expression, { kind: "choice" }>,
  scope: PrintScope,
  compileBranch: (branch: Expression, scope: PrintScope) => (payload: Payload, ...rest: Rest) => Result,
): (payload: Payload, ...rest: Rest) => Result {
  const condition = compileNumber(choice.condition, scope);
  const whenTrue = compileBranch(choice.whenTrue, scope);
  const whenFalse = compileBranch(choice.whenFalse, scope);
  return (payload, ...rest) => (condition(payload) === 0n ? whenFalse : whenTrue)(payload, ...rest);
}

function compileCall(name: string, args: Expression[], scope: PrintScope): NumberReader {
  if (name === "__builtin_expect") return compileNumber(args[0], scope);
  if (!DYNAMIC_LENGTH.test(name)) throw new Unprintable();
  const field = fieldOf(args[0], scope);
  return (payload) => BigInt(required(payload.dataOf(field)).bytes.length);
}

export function compileArray(expression: Expression | undefined, scope: PrintScope): ArrayReader {
  if (expression?.kind === "cast") {
    const { elementSize, read } = compileArray(expression.operand, scope);
    return { elementSize: sizeOfType(expression.type.replace(/ \*$/, ""), scope.longSize) ?? elementSize, read };
  }
  if (expression?.kind === "unary" && expression.operator === "&") return compileArray(expression.operand, scope);
  const isDynamic = expression?.kind === "call" && DYNAMIC_DATA.test(expression.name);
  const field = fieldOf(isDynamic ? expression.args[0] : expression, scope);
  return { elementSize: field.elementSize, read: (payload) => required(payload.dataOf(field)) };
}
