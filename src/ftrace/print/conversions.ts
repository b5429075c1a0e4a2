import type { Payload } from "../payload.js";
import { type Printer, type PrintScope, required, Unprintable } from "./context.js";
import type { Expression } from "./expression.js";
import { compileArray, compileNumber } from "./numbers.js";
import { formatPointer, hexBytes, pointeeFormatter } from "./pointers.js";
import { compileString } from "./strings.js";

const MAX_WIDTH = 4096;
const POINTER_SUFFIX = "[Ii](?:4[hnbl]?|6c?|S[pfschnbl]*)|[Mm][FR]?|U[bBlL]?|h[CDN]?|[a-zA-Z]";
const PIECE = new RegExp(
  `([^%]+|%%)|%([-+ #0]{0,8})(\\*|\\d*)(?:\\.(\\*|\\d*))?(hh|h|ll|[lLzZtj])?(?:([diuxXocs])|p(${POINTER_SUFFIX})?)|%`,
  "g",
);
const RADIX: Record<string, number> = { d: 10, i: 10, u: 10, x: 16, X: 16, o: 8 };
const HEX_SEPARATORS: Record<string, string> = { h: " ", hC: ":", hD: "-", hN: "" };
const BITS: Record<string, number> = { hh: 8, h: 16, "": 32, ll: 64, L: 64, j: 64 };

type Amount = (payload: Payload) => number | undefined;

/** Compiles a printf template. Each conversion, and each `*` in it, takes the next of `args`. */
export function compileTemplate(template: string, args: readonly Expression[], scope: PrintScope): Printer {
  let used = 0;
  const nextArgument = (): Expression => required(args[used++]);
  const pieces = Array.from(template.matchAll(PIECE), (match) => compilePiece(match, nextArgument, scope));
  return (payload, options) => {
    let text = "";
    for (const piece of pieces) text += piece(payload, options);
    return text;
  };
}

function compilePiece(match: RegExpMatchArray, nextArgument: () => Expression, scope: PrintScope): Printer {
  const [whole, literal, flags, widthText, precisionText, length = "", letter = "p", suffix = ""] = match;
  if (whole === "%") throw new Unprintable();
  if (literal !== undefined) return escaped(() => (literal === "%%" ? "%" : literal));
  const width = compileAmount(widthText, nextArgument, scope);
  const precision = compileAmount(precisionText, nextArgument, scope);
  const argument = nextArgument();
  if (suffix in HEX_SEPARATORS) {
    // Here the width is the number of bytes.
    const { read } = compileArray(argument, scope);
    return (payload) =>
      hexBytes(read(payload).bytes.subarray(0, Math.max(0, width(payload) ?? 1))).join(HEX_SEPARATORS[suffix]);
  }
  if (letter in RADIX) {
    const read = compileNumber(argument, scope);
    const style = { flags, letter, bits: BITS[length] ?? scope.longSize * 8 };
    return (payload) => formatInteger(read(payload), style, width(payload), precision(payload));
  }
  const print = letter === "p" ? compilePointer(argument, suffix, scope) : compileText(argument, letter, scope);
  return escaped((payload, options) => {
    const limit = letter === "s" ? precision(payload) : undefined;
    return pad(
      print(payload, options).slice(0, limit !== undefined && limit >= 0 ? limit : undefined),
      flags,
      width(payload),
    );
  });
}

function compileAmount(text: string | undefined, nextArgument: () => Expression, scope: PrintScope): Amount {
  if (text === undefined) return () => undefined;
  if (text !== "*") return () => Number(text);
  const read = compileNumber(nextArgument(), scope);
  return (payload) => Number(BigInt.asIntN(32, read(payload)));
}

function compileText(argument: Expression, letter: string, scope: PrintScope): Printer {
  if (letter === "s") return compileString(argument, scope);
  const read = compileNumber(argument, scope);
  return (payload) => String.fromCharCode(Number(read(payload) & 0xffn)).replace("\0", "");
}

function compilePointer(argument: Expression, suffix: string, scope: PrintScope): Printer {
  const formatPointee = pointeeFormatter(suffix);
  if (formatPointee) {
    const { read } = compileArray(argument, scope);
    return (payload) => formatPointee(read(payload));
  }
  const read = compileNumber(argument, scope);
  return (payload, options) => formatPointer(read(payload), suffix, options);
}

function escaped(print: Printer): Printer {
  return (payload, options) => {
    const text = print(payload, options);
    return options.escape?.(text) ?? text;
  };
}

function formatInteger(
  raw: bigint,
  { flags, letter, bits }: { flags: string; letter: string; bits: number },
  width = 0,
  precision = -1,
): string {
  const signed = letter === "d" || letter === "i";
  const value = signed ? BigInt.asIntN(bits, raw) : BigInt.asUintN(bits, raw);
  let digits = value === 0n && precision === 0 ? "" : (value < 0n ? -value : value).toString(RADIX[letter]);
  digits = digits.padStart(bounded(precision), "0");
  let prefix = "";
  if (signed) prefix = value < 0n ? "-" : flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
  else if (flags.includes("#") && letter === "o") prefix = digits.startsWith("0") ? "" : "0";
  else if (flags.includes("#") && letter !== "u" && value !== 0n) prefix = "0x";
  if (flags.includes("0") && !flags.includes("-") && precision < 0) {
    digits = digits.padStart(bounded(width) - prefix.length, "0");
  }
  return pad(letter === "X" ? (prefix + digits).toUpperCase() : prefix + digits, flags, width);
}

function pad(text: string, flags: string, width = 0): string {
  const length = bounded(Math.abs(width));
  return width < 0 || flags.includes("-") ? text.padEnd(length) : text.padStart(length);
}

function bounded(width: number): number {
  if (width > MAX_WIDTH) throw new Unprintable();
  return width;
}
