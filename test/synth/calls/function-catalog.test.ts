import { expect, test } from "vitest";
import { FunctionCatalog } from "../../../synth/calls/function-catalog.js";

test("functions that differ in name, file or line are apart, even where their hashes are the same", () => {
  // Among so many, some pairs share a hash of 32 bits.
  const many = Array.from({ length: 300_000 }, (_, at) => ({ name: (at * 2654435761).toString(36), file: "a" }));
  // These are hashed as one text.
  const alike = [
    { name: "bc", file: "a" },
    { name: "c", file: "ab" },
    { name: "b", file: "a", srcline: "c" },
    { name: "bc", file: "a", srcline: "" },
  ];
  const functions = [...alike, ...many];
  const catalog = new FunctionCatalog();
  for (const _ of ["first", "again"])
    expect(functions.findIndex((called, id) => catalog.idOf({ ...called }) !== id)).toBe(-1);
  expect(catalog.functions.slice(0, alike.length)).toStrictEqual(alike);
});
