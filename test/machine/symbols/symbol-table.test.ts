import fc from "fast-check";
import { expect, test } from "vitest";
import { rankingOf } from "../../../src/machine/symbols/ranking.js";
import { RedBlackTree } from "../../../src/machine/symbols/red-black-tree.js";
import { columnsOf } from "../../../src/machine/symbols/symbol-columns.js";
import { Binding, SymbolKind, SymbolRows } from "../../../src/machine/symbols/symbol-rows.js";
import { SymbolTable } from "../../../src/machine/symbols/symbol-table.js";

function tableOf(...symbols) {
  return tableOfList(symbols);
}

function tableOfList(symbols) {
  const rows = new SymbolRows(symbols.length, Buffer.from(symbols.map(([name]) => `${name}\0`).join("")));
  let key = 0;
  for (const [name, start, size, binding = Binding.Global] of symbols) {
    rows.add(start, size, binding, SymbolKind.Plain, key);
    key += Buffer.byteLength(name) + 1;
  }
  return new SymbolTable(columnsOf([rows]));
}

test.each([
  ["a size", ["loser", 8, 0], ["_w", 8, 4, Binding.Weak]],
  ["not being weak", ["loser", 8, 4, Binding.Weak], ["_w", 8, 4, Binding.Local]],
  ["being global", ["loser", 8, 4, Binding.Local], ["_w", 8, 4]],
  ["fewer underscores", ["__loser", 8, 4], ["_w", 8, 4]],
  ["a longer name", ["_", 8, 4], ["_w", 8, 4]],
])("an alias wins by %s, and the loser can still be found", (_, loser, winner) => {
  const table = tableOf(loser, winner);
  expect(table.at(9).name).toBe("_w");
  expect(table.named(loser[0])).toMatchObject([{ start: 8 }]);
});

test("a symbol without a size runs to the next, or for a page or two", () => {
  const table = tableOf(["last", 0x1010, 0], ["first", 0x10, 0]);
  expect([table.at(0xf), table.at(0x100f).end, table.at(0x1010).end]).toEqual([undefined, 0x1010, 0x3000]);
});

test("each of 100,000 names that start alike is found without a look at the others", () => {
  const names = Array.from({ length: 100_000 }, (_, index) => `_ZN${"St10_Hashtable".repeat(6)}${index}`);
  const table = tableOfList(names.map((name, index) => [name, 16 * index, 8]));
  const from = table.at(0);
  expect(names.filter((name, index) => table.resolve(name, from).start !== 16 * index)).toEqual([]);
});

test("starts of any size are ranked, and equal ones keep their order", () => {
  const starts = fc.array(fc.oneof(fc.nat(20), fc.nat(), fc.maxSafeNat()), { maxLength: 70 });
  const property = fc.property(fc.oneof(starts, fc.array(fc.nat(40), { maxLength: 70 })), (list) => {
    const sizes = list.map((_, row) => (row * 7) % 13);
    const order = list.map((_, row) => row).sort((a, b) => list[a] - list[b]);
    const enclosing = order.map((row, rank) =>
      order.slice(0, rank).findLastIndex((outer) => list[outer] + sizes[outer] > list[row]),
    );
    const result = rankingOf(Float64Array.from(list), Float64Array.from(sizes));
    expect([...result.order]).toEqual(order);
    expect([...result.starts]).toEqual(order.map((row) => list[row]));
    expect([...result.enclosing]).toEqual(enclosing);
  });
  fc.assert(property);
});

test("an answer does not depend on the questions before it", () => {
  const symbols = fc.array(fc.tuple(fc.string(), fc.nat(40), fc.nat(20)), { maxLength: 12 });
  const property = fc.property(symbols, fc.array(fc.nat(70), { minLength: 20 }), (list, positions) => {
    const table = tableOf(...list);
    for (const position of positions)
      expect(table.sameAround(position).symbols).toEqual(tableOf(...list).sameAround(position).symbols);
  });
  fc.assert(property);
});

test("the innermost symbol that holds a position is found", () => {
  const spans = fc.uniqueArray(fc.tuple(fc.nat(60), fc.integer({ min: 1, max: 30 })), { selector: ([start]) => start });
  fc.assert(
    fc.property(spans, fc.nat(90), fc.constantFrom(0, 2 ** 52), (list, position, base) => {
      const holders = list.filter(([start, size]) => start <= position && position < start + size);
      const table = tableOf(...list.map(([start, size]) => ["s", base + start, size]));
      const wanted = holders.map(([start]) => base + start).sort((a, b) => b - a);
      expect(table.sameAround(base + position).symbols.map(({ start }) => start)).toEqual(wanted);
    }),
  );
});

test("a red-black tree finds what remains, by short paths", () => {
  const items = fc.uniqueArray(fc.tuple(fc.nat(), fc.boolean()), { selector: ([key]) => key, size: "large" });
  fc.assert(
    fc.property(items, (list) => {
      const tree = new RedBlackTree(Float64Array.from(list, ([key]) => key));
      for (const item of list.keys()) tree.insert(item);
      for (const [item, [, stays]] of list.entries()) if (!stays) tree.remove(item);
      const limit = 2 * Math.log2(list.filter(([, stays]) => stays).length + 1);
      expect(list.map(([key], item) => tree.pathTo(key).includes(item))).toEqual(list.map(([, stays]) => stays));
      expect(list.every(([key]) => tree.pathTo(key).length <= limit)).toBe(true);
    }),
  );
});
