import { describe, expect, test, vi } from "vitest";
import { memorySource, readBytes } from "../../src/base/byte-source.js";
import { PageCache } from "../../src/machine/images/page-cache.js";
import { newSharedMemory, SharedTables } from "../../src/machine/shared-tables.js";
import { lacks } from "../support/tools.js";
import { toolchain } from "./elf/toolchain.js";

const tools = toolchain();
const demangled = vi.hoisted(() => vi.fn());

vi.mock("../../src/machine/symbols/demangle/demangle.js", async (original) => {
  const { demangle } = await original<typeof import("../../src/machine/symbols/demangle/demangle.js")>();
  return { demangle: demangled.mockImplementation(demangle) };
});

const tableOf = (seed: number) => ({
  bytes: Uint8Array.of(seed),
  starts: Float64Array.of(2 ** 50, seed),
  ends: [seed],
});
const twoOn = (memory?: SharedArrayBuffer) => [new SharedTables(memory), new SharedTables(memory)];

test("each table is built once, and all threads then read the same memory", () => {
  const memory = newSharedMemory();
  const [first, second] = twoOn(memory);
  // "Aa" and "BB" have the same hash.
  const keys = ["Aa", "BB", "ü"];
  for (const [seed, key] of keys.entries()) expect(first.table(key, () => tableOf(seed))).toEqual(tableOf(seed));
  const found = keys.map((key) => second.table(key, () => tableOf(99)));
  expect(found).toEqual([0, 1, 2].map(tableOf));
  expect(found[0].starts.buffer).toBe(memory);
});

test.each([
  ["no memory", undefined],
  ["too little", new SharedArrayBuffer(70_000)],
])("with %s, each thread builds its own", (_, memory) => {
  const large = (seed: number) => ({ bytes: new Uint8Array(10_000).fill(seed) });
  expect(twoOn(memory).map((tables, seed) => tables.table("key", () => large(seed)))).toEqual([large(0), large(1)]);
});

test("a failure to build leaves no thread waiting", () => {
  const [first, second] = twoOn(newSharedMemory());
  expect(() => first.table("key", () => JSON.parse("damaged"))).toThrow(SyntaxError);
  expect(second.table("key", () => tableOf(1))).toEqual(tableOf(1));
});

test("a page of a file is read once", () => {
  const source = memorySource(Uint8Array.from({ length: 40_000 }, (_, at) => at % 251));
  const read = vi.spyOn(source, "read");
  for (const shared of twoOn(newSharedMemory())) {
    const bytes = readBytes(new PageCache(source, { shared, key: "file" }), 32_767, 3);
    expect([...bytes]).toEqual([32_767, 32_768, 32_769].map((at) => at % 251));
  }
  expect(read.mock.calls.map(([, position]) => position)).toEqual([16_384, 32_768]);
});

describe.skipIf(lacks("g++"))("a second worker", () => {
  test("has the names and bounds of the first, without reading or demangling them", () => {
    tools.write("a.cc", "static int hidden(int n) { return n; } namespace app { int run() { return hidden(1); } }");
    tools.run("g++ -shared -fPIC a.cc -o full.so && strip full.so -o a.so");
    const offsets = ["_ZN3app3runEv", "_ZL6hiddeni"].map((symbol) => tools.offset("full.so", symbol));
    const sharedMemory = newSharedMemory();
    const [first, second] = [0, 1].map(() => tools.image("a.so", { sharedMemory }));
    const expected = offsets.map((offset) => first.functionAt(offset));
    expect(expected).toMatchObject([{ name: "app::run" }, { name: undefined, start: offsets[1] }]);
    expect([second.binary.elf.sections.length, second.binary.elf.segments.length]).not.toContain(0);
    const read = vi.spyOn(second.binary.elf.source, "read");
    demangled.mockClear();
    expect(offsets.map((offset) => second.functionAt(offset))).toEqual(expected);
    expect([read.mock.calls, demangled.mock.calls]).toEqual([[], []]);
  });
});
