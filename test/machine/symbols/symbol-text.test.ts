import fc from "fast-check";
import { expect, test } from "vitest";
import { ItraceError } from "../../../src/base/errors.js";
import { parseKallsyms } from "../../../src/machine/symbols/kallsyms.js";
import { parsePerfMap } from "../../../src/machine/symbols/perf-map.js";
import { SymbolTable } from "../../../src/machine/symbols/symbol-table.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";

const KALLSYMS = `0000000000001000 D per_cpu_counter
ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000101 t helper
ffffffff82000000 R read_only
ffffffffc0002010 t second\t[ext4]
ffffffffc0002000 T first\t[ext4]
`;
const PERF_MAP = "7f0000001000 20 old and long\n0x7f0000002000 0x10 JS:*f a.js:1\n7f0000001000 8 new\n7f00000";

const styles = [
  ["as it is", (text) => Buffer.from(text)],
  ["with a BOM, CRLF and blank lines", (text) => Buffer.from(`\ufeff${text.trim().replaceAll("\n", "\r\n\r\n")}`)],
];

test.each(styles)("kallsyms %s", (_, encode) => {
  const { symbolsOf, addressOf, ranges } = parseKallsyms(encode(KALLSYMS), "kallsyms");
  const kernel = symbolsOf("");
  const nameAt = ({ base, table }, address) => table.at(Number(address - base))?.name;
  expect([0xffffffff81000100n, 0xffffffff81000101n].map((it) => nameAt(kernel, it))).toEqual(["startup_64", "helper"]);
  expect(nameAt(symbolsOf("ext4"), 0xffffffffc000200fn)).toBe("first");
  expect(nameAt(kernel, 0xffffffffc000200fn)).toBeUndefined();
  expect(addressOf("helper")).toBe(0xffffffff81000101n);
  expect(ranges).toEqual([
    { module: "", start: 0xffffffff81000000n, end: 0xffffffff82001000n },
    { module: "ext4", start: 0xffffffffc0002000n, end: 0xffffffffc0004000n },
  ]);
});

test("useless kallsyms are refused with the reason", () => {
  expect(() => parseKallsyms(Buffer.from("0000000000000000 T _text\n"), "k")).toThrow(/kptr_restrict/);
  expect(() => parseKallsyms(Buffer.from("hello"), "k")).toThrow(/k has no lines/);
});

test.each(styles)("a perf map %s", (_, encode) => {
  const table = new SymbolTable(parsePerfMap(encode(PERF_MAP)));
  const names = [0x7f0000001007, 0x7f0000001008, 0x7f000000200f].map((address) => table.at(address)?.name);
  expect(names).toEqual(["new", undefined, "JS:*f a.js:1"]);
});

test("damaged text gives symbols or a clear error", () => {
  const check = (text) => {
    try {
      const tables = [new SymbolTable(parsePerfMap(text)), parseKallsyms(text, "k").symbolsOf("")?.table];
      return tables.every((table) => !table || table.columns.starts.every((start) => table.at(start).start === start));
    } catch (error) {
      return error instanceof ItraceError;
    }
  };
  fc.assert(fc.property(mutationsOf(Buffer.from(KALLSYMS + PERF_MAP)), check), fuzzRuns(200));
});
