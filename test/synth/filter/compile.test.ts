import fc from "fast-check";
import { expect, it } from "vitest";
import { compileFilter } from "../../../synth/filter/compile.js";
import { FilterError } from "../../../synth/filter/filter-error.js";
import { compileGlob } from "../../../synth/filter/glob.js";
import { fuzzRuns } from "../../support/fuzz.js";

const runs = fuzzRuns(500);
const integer = (name, size, signed) => ({ kind: "integer", name, size, signed, read: (row) => row[name] });
const FIELDS = [
  integer("lat", 8, false),
  integer("ret", 4, true),
  { ...integer("ip", 8, false), inFunction: (isWanted) => (row) => isWanted(row.name) },
  { kind: "string", name: "name", read: (row) => row.name },
  { kind: "stack", name: "stack" },
];
const ROW = { lat: 2 ** 40 + 8, ret: -2, ip: 0xffffffff81000001n, name: "sqlite3_step" };

it.each([
  ["lat > 10000", true],
  ["lat<=0x10000000007", false],
  ["lat & 010 && lat & 0x10000000000", true],
  ["lat & 7", false],
  ["ret == -2 && ret < 0 && ret >= -2 && ret == 0xfffffffe", true],
  ["ip == 0xffffffff81000001 && ip != 0xffffffff81000000 && ip & 1", true],
  ["ip == sqlite3_step && ip != malloc", true],
  ['ip.function == "malloc, sqlite*"', true],
  ["name == 'sqlite3_step' && name != sqlite3", true],
  ['name ~ "sqlite[0-9]_?te*"', true],
  ['name ~ "!*step"', false],
  ["ret == -2 || ret == 0 && lat == 0", true],
  ["(ret == -2 || ret == 0) && lat == 0", false],
  ["!ret == 0 && !(!(lat != 0))", true],
  [Array(5000).fill("ret == 1").join("||"), false],
])("evaluates filter %#", (filter, expected) => {
  expect(compileFilter(filter, FIELDS)(ROW)).toBe(expected);
});

it("reads no field that the outcome does not need", () => {
  const read = [];
  const row = new Proxy(ROW, { get: (target, key) => read.push(key) && target[key] });
  compileFilter('lat < 5 && name == "x" || ret < 0 || ip == f', FIELDS)(row);
  expect(read).toEqual(["lat", "ret"]);
});

it.each([
  ["", 0, "name of a field"],
  ["lat > 1 && nme == 1", 11, "there are lat, ret, ip, name, stack"],
  ["lat = 1", 4, "expected one of"],
  ["lat > 1ms", 6, "expected a number"],
  ["lat > -1", 6, "never negative"],
  ["lat > 0x10000000000000000", 6, "64 bits"],
  ['lat ~ "1*"', 4, "needs a string"],
  ['name < "a"', 5, "strings are compared"],
  ['name == "a', 8, "never closed"],
  ["ip > malloc", 3, "functions are compared"],
  ["lat.function == f", 0, "not an address"],
  ["stack == 1", 0, "is a list"],
  [" (lat > 1", 1, "never closed"],
  ["lat > 1)", 7, "closes nothing"],
  ["lat > 1 lat", 8, "expected && or ||"],
])("points at the fault in %j", (filter, position, reason) => {
  expect(() => compileFilter(filter, FIELDS)).toThrow(reason);
  expect(() => compileFilter(filter, FIELDS)).toThrow(`\n  ${filter}\n  ${" ".repeat(position)}^`);
});

it.each(["(", "!"])("limits the nesting of %s", (opener) => {
  expect(() => compileFilter(opener.repeat(50_000), FIELDS)).toThrow("nested more than 100 deep");
});

it("compiles or refuses any damaged filter", () => {
  const original = '!(lat & 0x10 || ret >= -1) && name ~ "[!a-c]*\\?" || ip == f';
  const edit = fc.tuple(fc.nat(original.length), fc.nat(3), fc.string({ maxLength: 3 }));
  const property = fc.property(fc.array(edit, { maxLength: 3 }), (edits) => {
    const filter = edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), original);
    try {
      return typeof compileFilter(filter, FIELDS)(ROW) === "boolean";
    } catch (error) {
      return error instanceof FilterError && error.position <= filter.length;
    }
  });
  fc.assert(property, runs);
});

it("matches globs as the equivalent regular expression does", () => {
  const PIECES = {
    a: "a",
    b: "b",
    "*": ".*",
    "?": ".",
    "[a-b]": "[a-b]",
    "[!a]": "[^a]",
    "\\*": "\\*",
    "[]a]": "[\\]a]",
  };
  const pieces = fc.array(fc.constantFrom(...Object.keys(PIECES)), { maxLength: 5 });
  const texts = fc.string({ unit: fc.constantFrom(..."ab*]"), maxLength: 5 });
  const property = fc.property(pieces, texts, (glob, text) => {
    return (
      compileGlob(glob.join(""))(text) === new RegExp(`^${glob.map((piece) => PIECES[piece]).join("")}$`).test(text)
    );
  });
  fc.assert(property, runs);
});

it("does not backtrack over earlier stars", () => {
  expect(compileGlob(`${"*a".repeat(100)}b`)("a".repeat(5000))).toBe(false);
});
