import { basename } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { debugInfoOf } from "../../../src/machine/dwarf/open.js";
import { RangeTable } from "../../../src/machine/dwarf/range-table.js";
import { ElfFile } from "../../../src/machine/elf/elf-file.js";
import { Binary } from "../../../src/machine/images/binary.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { lacks } from "../../support/tools.js";
import { codeOffsets, programs } from "./programs.js";

const tools = programs();
const named = (frame) => `${frame.function?.name} ${basename(frame.file)}:${frame.line}`;

/** A program's debug information, read from bytes that stand in for its file. */
function openSource(name: string, source, origin = 0) {
  const { store, problems } = tools.open(name);
  const elf = ElfFile.open(source);
  return {
    info: elf && debugInfoOf({ binary: new Binary(elf, name, tools.path(name), store, origin) }),
    problems,
    store,
  };
}

test("a range table gives the first range that holds an offset, and how far that is so", () => {
  const range = fc.tuple(fc.nat(30), fc.nat(12)).map(([from, size]) => ({ from, to: from + size }));
  const property = fc.property(fc.array(range), fc.nat(45), (list, offset) => {
    const table = new RangeTable(list.map((it, value) => ({ ...it, value })));
    const holderOf = (at: number) => list.findIndex(({ from, to }) => from <= at && at < to);
    const { from, to } = table.sameAround(offset, { from: 0, to: 50 });
    expect(table.at(offset) ?? -1).toBe(holderOf(offset));
    expect(from <= offset && offset < to).toBe(true);
    for (let at = from; at < to; at++) expect(holderOf(at)).toBe(holderOf(offset));
  });
  fc.assert(property);
});

describe.skipIf(lacks("g++", "gcc", "clang++-16", "objcopy", "dwz"))("debug information", () => {
  beforeAll(() => {
    tools.run("g++ -O2 -g -ffunction-sections -Wl,--gc-sections main.cpp other.cpp -o gcc");
    tools.run("clang++-16 -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections main.cpp other.cpp -o clang");
  });

  test.each(["gcc", "clang"])("of %s says truly how far an answer holds", (name) => {
    const { image, info } = tools.open(name);
    for (const offset of codeOffsets(image)) {
      const { from, to, frames } = info.placeAt(offset);
      expect(from <= offset && offset < to).toBe(true);
      if (offset + 1 < to) expect(info.placeAt(offset + 1).frames).toEqual(frames);
      if (offset > from) expect(info.placeAt(offset - 1).frames).toEqual(frames);
      expect(info.lineAt(offset)?.line ?? 0).toBe(frames[0]?.line ?? 0);
    }
  });

  test("lists each function and row once, and none that was discarded", () => {
    const { image, info } = tools.open("gcc");
    const real = info.units().flatMap((unit) => unit.functions().filter(({ callers }) => callers.length === 0));
    expect(real.map((it) => named({ ...it.function, function: it.function })).sort()).toEqual([
      "Sum<int>::shared sum.h:8",
      "fail other.cpp:2",
      "main main.cpp:10",
      "main::{lambda:13}::operator() :0",
      "other other.cpp:3",
    ]);
    for (const { entry } of real) expect(image.functionAt(entry)).toMatchObject({ start: entry, isPart: false });
    const rows = info.units().flatMap((unit) => unit.rows().filter(({ from, to }) => to > from));
    const lined = codeOffsets(image).filter((offset) => info.lineAt(offset));
    expect(rows.reduce((size, { from, to }) => size + to - from, 0)).toBe(lined.length);
    for (const row of rows) expect(info.lineAt(row.from)).toEqual(row);
  });

  // llvm-symbolizer gives this code to the discarded function, which it takes to be at address 0.
  test
    .skipIf(lacks("ld.gold", "ld.lld-16", "mold"))
    .each(["g++ -gdwarf-4", "g++ -g -fuse-ld=gold", "g++ -g -fuse-ld=mold", "clang++-16 -g -fuse-ld=lld-16"])(
    "of a discarded function does not cover the code at low addresses: %s",
    (compiler) => {
      tools.run(`${compiler} -O2 -ffunction-sections -Wl,--gc-sections main.cpp other.cpp -o low`);
      const { image, info } = tools.open("low");
      const frames = codeOffsets(image).flatMap((offset) => info.placeAt(offset).frames.map(named));
      expect(frames).toContain("main main.cpp:14");
      expect(frames.filter((frame) => /^unused|main.cpp:[5-9]$/.test(frame))).toEqual([]);
    },
  );

  test("says where a function was inlined", () => {
    const copies = tools
      .open("gcc")
      .info.units()
      .flatMap((unit) => unit.inlinedCopies(({ name }) => name === "square"));
    expect([...new Set(copies.map(({ callers }) => callers.map(named).join(" < ")))].sort()).toEqual([
      "Sum<int>::add sum.h:7 < Sum<int>::shared sum.h:8",
      "Sum<int>::add sum.h:7 < main::{lambda:12}::operator() main.cpp:12 < main main.cpp:14",
      "Sum<int>::add sum.h:7 < main::{lambda:12}::operator() main.cpp:12 < main main.cpp:15",
      "main::{lambda:13}::operator() main.cpp:13",
      "other other.cpp:3",
    ]);
  });

  test("lets a template answer to its name without arguments", () => {
    const copies = tools
      .open("gcc")
      .info.units()
      .flatMap((unit) => unit.functions());
    const add = copies.find((copy) => copy.function.name === "Sum<int>::add");
    expect(add.function.aliases).toEqual(["_ZN3SumIiE3addEi", "Sum::add"]);
  });

  test("names what is private to a unit with its scopes, and a C function without", () => {
    tools.write(
      "private.cpp",
      `volatile int sink;
       namespace outer { namespace { struct Box { void fill(); }; void Box::fill() { sink = 1; } }
       static void hidden() { sink = 2; }
       extern "C" inline void plain() { sink = 3; } }
       int main() { outer::Box().fill(); outer::hidden(); outer::plain(); }`,
    );
    tools.run("g++ -O2 -g -flto private.cpp -o private");
    const functions = tools
      .open("private")
      .info.units()
      .flatMap((unit) => unit.functions());
    expect(functions.map((copy) => copy.function.name).sort()).toEqual([
      "main",
      "outer::(anonymous namespace)::Box::fill",
      "outer::hidden",
      "plain",
    ]);
  });

  test("is read only for the units that are asked about", () => {
    const members = Array.from({ length: 20_000 }, (_, index) => `int member_with_a_long_name_${index};`);
    tools.write("large.c", `struct { ${members.join("")} } large; int get(void) { return *(int*)&large; }`);
    tools.run("gcc -g -c large.c && g++ -O2 -g large.o main.cpp other.cpp -o large");
    const file = memorySource(tools.bytes("large"));
    let bytesRead = 0;
    const read = (into, position) => {
      bytesRead += into.length;
      return file.read(into, position);
    };
    const { info } = openSource("large", { size: file.size, read });
    expect(info.placeAt(tools.offset("large", "main")).frames.map(named)).toEqual(["main main.cpp:10"]);
    expect(bytesRead).toBeLessThan(file.size / 5);
  });

  test("of a kernel module is relocated, and counts from its text", () => {
    tools.write(
      "module.c",
      '__attribute__((section(".init.text"))) int start(void) { return 1; }\n\nint run(void) { return 2; }',
    );
    tools.run("gcc -O2 -g -c module.c -o module.ko");
    const [text, init] = [".text", ".init.text"].map((name) => tools.elf("module.ko").sectionNamed(name).offset);
    const { info } = openSource("module.ko", memorySource(tools.bytes("module.ko")), text);
    expect(info.placeAt(0).frames.map(named)).toEqual(["run module.c:3"]);
    expect(info.placeAt(init - text).frames.map(named)).toEqual(["start module.c:1"]);
  });

  test.each([
    [
      "a missing .dwo",
      "g++ -O2 -g -gsplit-dwarf main.cpp other.cpp -o part && rm part-*.dwo",
      /part-main.dwo.* missing/,
    ],
    [
      "a .dwo of another build",
      "g++ -O2 -g -gsplit-dwarf main.cpp other.cpp -o part && cp part-other.dwo part-main.dwo",
      /part-main.dwo.* of another build/,
    ],
    ["a missing file of dwz", "cp gcc part && cp gcc twin && dwz -m gone part twin && rm gone", /needs gone/],
    ["a missing section", "objcopy -R .debug_str gcc part", /\.debug_str is missing/],
  ])("with %s costs the functions, keeps the lines, and is reported once", (_, command, reason) => {
    tools.run(command);
    const { image, info, problems } = tools.open("part");
    for (const offset of codeOffsets(image)) info.placeAt(offset);
    expect(info.placeAt(tools.offset("part", "main")).frames.map(named)).toEqual(["undefined main.cpp:10"]);
    expect(problems).toMatchObject([{ costsLines: true, reason: expect.stringMatching(reason) }]);
  });

  test("that is damaged in one unit leaves the others whole", () => {
    const bytes = tools.bytes("gcc");
    bytes.writeUInt16LE(9, tools.elf("gcc").sectionNamed(".debug_line").offset + 4);
    const { info, problems } = openSource("gcc", memorySource(bytes));
    expect(info.lineAt(tools.offset("gcc", "main"))).toBeUndefined();
    expect(info.lineAt(tools.offset("gcc", "_Z5otheri"))).toMatchObject({ line: 3 });
    expect(problems).toMatchObject([{ reason: ".debug_line has the unknown version 9" }]);
  });

  test.each([
    ["fuzzed", "cp gcc fuzzed"],
    ["fuzzed", "cp clang fuzzed"],
    ["fuzzed", "clang++-16 -O2 -g main.cpp other.cpp -o fuzzed"],
    ["fuzzed", "objcopy --compress-debug-sections=zlib gcc fuzzed"],
    ["fuzzed", "objcopy --compress-debug-sections=zstd gcc fuzzed"],
    ["fuzzed", "g++ -O2 -g -c other.cpp -o fuzzed"],
    ["fuzzed", "cp gcc fuzzed && cp gcc twin && dwz -5 -m shared fuzzed twin"],
    ["fuzzed.dwp", "g++ -O2 -gdwarf-4 -gsplit-dwarf main.cpp other.cpp -o fuzzed && dwp -e fuzzed"],
  ])("survives damage to %s from %s, and answers alike in any order", (victim, command) => {
    tools.run(command);
    const { sections } = tools.elf(victim);
    const ranges = sections.filter(({ name }) => /debug/.test(name)).map(({ offset, size }) => [offset, size] as const);
    const offsets = codeOffsets(tools.image("fuzzed"), 23);
    const program = tools.bytes("fuzzed");
    const property = fc.property(mutationsOf(tools.bytes(victim), ranges), (bytes) => {
      if (victim !== "fuzzed") tools.write(victim, bytes);
      const [first, second] = [0, 1].map(() =>
        openSource("fuzzed", memorySource(victim === "fuzzed" ? bytes : program)),
      );
      const forwards = offsets.map((offset) => first.info?.placeAt(offset));
      for (const unit of second.info?.units() ?? []) [unit.rows(), unit.functions()];
      expect(offsets.toReversed().map((offset) => second.info?.placeAt(offset))).toEqual(forwards.toReversed());
      for (const { store } of [first, second]) store.close();
    });
    fc.assert(property, fuzzRuns(60));
  });
});
