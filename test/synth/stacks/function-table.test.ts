import { expect, test } from "vitest";
import { FunctionTable } from "../../../synth/stacks/function-table.js";

const newTable = () => new FunctionTable(undefined, undefined);

test("functions of one name are told apart by their entry and their file", () => {
  const table = newTable();
  const functions = [
    { name: "f", file: "a", entry: 1 },
    { name: "f", file: "a", entry: 2 },
    { name: "f", file: "b", entry: 1 },
    { name: "g", file: "b", entry: 1 },
    { name: "g", file: "a", entry: 2 },
  ];
  expect([...functions, ...functions].map((it) => table.idOf({ ...it }))).toEqual([1, 2, 3, 4, 5, 1, 2, 3, 4, 5]);
});

test("200,000 functions may share a name, as the closures of a JIT runtime do", () => {
  const table = newTable();
  const ids = Array.from({ length: 200_000 }, (_, entry) => table.idOf({ name: "JS:*", file: "perf-1.map", entry }));
  expect(ids.filter((id, entry) => table.functions[id].entry !== entry)).toEqual([]);
});

test.each(["__schedule.isra.0", "__schedule.lto_priv.0", "__schedule.__uniq.12.llvm.34"])(
  "the rules of a runtime know %s by its plain name",
  (name) => {
    const table = newTable();
    expect(table.nameOf(table.idOf({ name, file: "vmlinux", entry: 0 }))).toBe("__schedule");
  },
);
