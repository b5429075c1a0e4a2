import { cString, type Payload } from "../payload.js";
import { type PrintScope, required, Unprintable } from "./context.js";
import type { Expression } from "./expression.js";
import { compileArray, compileChoice, compileNumber, fieldOf, type NumberReader } from "./numbers.js";
import { hexBytes } from "./pointers.js";

type StringReader = (payload: Payload) => string;
type Helper = (args: Expression[], scope: PrintScope) => StringReader;

const HELPERS = new Map<string, Helper>([
  ["__get_str", dynamicString],
  ["__get_rel_str", dynamicString],
  ["__get_dynamic_array", dynamicString],
  ["__get_bitmask", bitmask],
  ["__get_rel_bitmask", bitmask],
  ["__get_cpumask", bitmask],
  ["__get_rel_cpumask", bitmask],
  ["__print_flags", flags],
  ["__print_flags_u64", flags],
  ["__print_symbolic", symbolic],
  ["__print_symbolic_u64", symbolic],
  ["__print_hex", (args, scope) => hex(args, scope, " ")],
  ["__print_hex_str", (args, scope) => hex(args, scope, "")],
  ["__print_array", array],
]);

/** Compiles the argument of a `%s`. */
export function compileString(expression: Expression | undefined, scope: PrintScope): StringReader {
  switch (expression?.kind) {
    case "string":
      return () => expression.value;
    case "choice":
      return compileChoice(expression, scope, compileString);
    case "cast":
      return compileString(expression.operand, scope);
    case "call":
      return required(HELPERS.get(expression.name))(expression.args, scope);
    case "field":
      return fieldOf(expression, scope).kind === "integer"
        ? kernelString(expression, scope)
        : dynamicString([expression], scope);
    case "number":
      return () => "";
    default:
      throw new Unprintable();
  }
}

function dynamicString([field]: Expression[], scope: PrintScope): StringReader {
  const { read } = compileArray(field, scope);
  return (payload) => cString(read(payload).bytes);
}

function kernelString(pointer: Expression, scope: PrintScope): StringReader {
  const read = compileNumber(pointer, scope);
  return (payload) => {
    const address = read(payload);
    return scope.stringAt(address) ?? address.toString(16);
  };
}

/** The `{ value, "name" }` pairs of a table, without its terminator and the values that the kernel left as names. */
function table(entries: Expression[], scope: PrintScope): { value: NumberReader; name: string }[] {
  return entries.flatMap((entry) => {
    if (entry.kind !== "list") throw new Unprintable();
    const [value, name] = entry.items;
    if (name?.kind !== "string" || value.kind === "name") return [];
    return [{ value: compileNumber(value, scope), name: name.value }];
  });
}

function flags([subject, separator, ...entries]: Expression[], scope: PrintScope): StringReader {
  const read = compileNumber(subject, scope);
  const readSeparator = compileString(separator, scope);
  const masks = table(entries, scope);
  return (payload) => {
    const names: string[] = [];
    let rest = read(payload);
    for (const { value, name } of masks) {
      const mask = value(payload);
      if (mask === 0n || (rest & mask) !== mask) continue;
      names.push(name);
      rest &= ~mask;
    }
    if (rest !== 0n) names.push(`0x${rest.toString(16)}`);
    return names.join(readSeparator(payload));
  };
}

function symbolic([subject, ...entries]: Expression[], scope: PrintScope): StringReader {
  const read = compileNumber(subject, scope);
  const symbols = table(entries, scope);
  return (payload) => {
    const wanted = read(payload);
    return symbols.find(({ value }) => value(payload) === wanted)?.name ?? `0x${wanted.toString(16)}`;
  };
}

function hex([data, length]: Expression[], scope: PrintScope, separator: string): StringReader {
  const { read } = compileArray(data, scope);
  const readLength = compileNumber(length, scope);
  return (payload) => hexBytes(read(payload).bytes.subarray(0, Number(readLength(payload)))).join(separator);
}

function array([data, count, elementSize]: Expression[], scope: PrintScope): StringReader {
  const { read } = compileArray(data, scope);
  const readCount = compileNumber(count, scope);
  const readSize = compileNumber(elementSize, scope);
  return (payload) => {
    const size = Number(readSize(payload));
    if (![1, 2, 4, 8].includes(size)) throw new Unprintable();
    return read(payload)
      .elements(size)
      .slice(0, Number(readCount(payload)))
      .join(" ");
  };
}

/** Groups of 32 bits, the highest first. */
function bitmask([field]: Expression[], scope: PrintScope): StringReader {
  const { read } = compileArray(field, scope);
  return (payload) => {
    const longs = read(payload).elements(scope.longSize).reverse();
    const digits = longs.map((long) => long.toString(16).padStart(scope.longSize * 2, "0")).join("");
    return digits.replace(/.{8}(?!$)/g, "$&,");
  };
}
