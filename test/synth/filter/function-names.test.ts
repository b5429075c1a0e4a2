import { expect, test } from "vitest";
import { functionTestOf, patternNotices } from "../../../synth/filter/function-names.js";

const RAN = [
  { name: "cfree", aliases: ["free", "__libc_free"] },
  { name: "app::Book<int>::insert", aliases: ["_ZN3app4BookIiE6insertERKSaIcE"] },
  { name: "app::Book<int>::operator[]" },
  { name: "parse_order.isra.0" },
  { name: "parse_order.part.0" },
  { name: "match_orders" },
  { name: "LazyCompile(a.js)" },
];

test.each([
  ["free", ["cfree"]],
  ["__libc_*", ["cfree"]],
  ["_ZN3app4BookIiE6insertERKSaIcE", ["app::Book<int>::insert"]],
  ["*Sa*", []],
  ["app::Book<int>::operator[]", ["app::Book<int>::operator[]"]],
  ["parse_order", ["parse_order.isra.0"]],
  ["LazyCompile", ["LazyCompile(a.js)"]],
])("%s chooses %j", (pattern, names) => {
  expect(RAN.filter(functionTestOf([pattern])).map(({ name }) => name)).toEqual(names);
});

test.each([
  ["match_orders", undefined],
  ["match_*", undefined],
  ["free", "'free' is shown as cfree"],
  ["*order*", "'*order*' matches 3 functions: match_orders, parse_order.isra.0, parse_order.part.0"],
  ["mtach_orders", "the nearest name is match_orders"],
  ["Match_Orders", "the nearest name is match_orders"],
  ["insert", "the nearest name is app::Book<int>::insert"],
  ["app::Book::insert", "the nearest name is app::Book<int>::insert"],
  ["fre", "the nearest names are free, __libc_free"],
  ["compile", "the nearest name is LazyCompile(a.js)"],
  ["ars", "a glob such as '*name*' may find it"],
  ["nothing_alike", "a glob such as '*name*' may find it"],
])("the notice on %s ends with %s", (pattern, end) => {
  const notices = patternNotices([pattern], RAN);
  expect(notices.map((notice) => notice.slice(-(end?.length ?? 0)))).toEqual(end ? [end] : []);
});

test("a long list is cut short", () => {
  const many = Array.from({ length: 10 }, (_, at) => ({ name: `f${at}` }));
  expect(patternNotices(["f*"], many)).toEqual([
    "'f*' matches 10 functions: f0, f1, f2, f3, f4, f5, f6, f7 and 2 more",
  ]);
});
