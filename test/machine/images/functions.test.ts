import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ElfFile } from "../../../src/machine/elf/elf-file.js";
import { Binary } from "../../../src/machine/images/binary.js";
import { ElfImage } from "../../../src/machine/images/elf-image.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { lacks } from "../../support/tools.js";
import { toolchain } from "../elf/toolchain.js";

const tools = toolchain();

const assembly = (name, body, directives = "") =>
  `.type ${name},@function\n${name}: .cfi_startproc\n${directives}\n${body}\n.cfi_endproc\n.size ${name},.-${name}\n`;
const withColdPart = assembly("work", "nop; ret") + assembly("work.cold", "nop; ud2", ".cfi_def_cfa_offset 32");
const FIRST = [
  ".globl _start\n",
  assembly("_start", "nop\ninner: nop; ret"),
  withColdPart,
  assembly("trampoline", "nop; ud2", ".cfi_signal_frame\n.cfi_def_cfa_offset 64"),
  assembly("__x86_indirect_thunk_rax", "ret"),
  "sizeless: .cfi_startproc\nnop; ret\n.cfi_endproc\n",
  ".cfi_startproc\nnop; ret\n.cfi_endproc\n",
].join("");

const THROWER = `
  void risky(), handle(), safe();
  namespace app { int guarded(int n) { safe(); try { risky(); } catch (int) { handle(); } return n; } }`;

function expectTrueStretches(image, start: number, end: number) {
  const offsets = Array.from({ length: end - start }, (_, index) => start + index);
  for (const [find, around] of [
    ["symbolAt", "sameSymbolAround"],
    ["functionAt", "sameFunctionAround"],
  ]) {
    const found = offsets.map((offset) => JSON.stringify(image[find](offset)));
    const stretches = offsets.map((offset) => image[around](offset));
    expect(stretches.some((stretch) => stretch && stretch.to - stretch.from > 1)).toBe(true);
    stretches.forEach((stretch, index) => {
      if (!stretch) return;
      expect(stretch.from <= offsets[index] && offsets[index] < stretch.to).toBe(true);
      const inside = found.filter((_, other) => offsets[other] >= stretch.from && offsets[other] < stretch.to);
      expect([...new Set(inside)]).toEqual([found[index]]);
    });
  }
}

describe.skipIf(lacks("gcc", "g++"))("functions", () => {
  describe.each([
    ["with a search table", "--64", "--eh-frame-hdr"],
    ["without a search table", "--64", ""],
    ["on i386", "--32", "-m elf_i386 --eh-frame-hdr"],
  ])("%s", (_, asFlags, ldFlags) => {
    let image;
    let stripped;
    const at = (symbol) => tools.offset("p", symbol);
    beforeAll(() => {
      tools.write("a.s", FIRST);
      tools.write("b.s", withColdPart);
      tools.run(
        `as ${asFlags} a.s -o a.o && as ${asFlags} b.s -o b.o && ld ${ldFlags} a.o b.o -o p && strip p -o bare`,
      );
      image = tools.image("p");
      stripped = tools.image("bare");
    });

    test("a label does not split its function", () => {
      const start = at("_start");
      const whole = { start, end: start + 3, entry: start, role: "plain", isPart: false };
      expect(image.functionAt(at("inner"))).toEqual({ ...whole, name: "_start" });
      expect(stripped.functionAt(at("inner"))).toEqual({ ...whole, name: undefined });
    });

    test("a cold part belongs to the function of its own source file", () => {
      const parts = image.symbolsNamed("work.cold");
      expect(parts).toHaveLength(2);
      for (const { start } of parts) {
        expect(image.functionAt(start + 1)).toMatchObject({ start, entry: start - 2, name: "work", isPart: true });
        expect(stripped.functionAt(start + 1)).toMatchObject({ start, entry: start, isPart: true });
      }
    });

    test("a signal trampoline is no part, and a thunk is known as one", () => {
      for (const it of [image, stripped]) {
        expect(it.functionAt(at("trampoline"))).toMatchObject({ isPart: false });
      }
      expect(image.functionAt(at("__x86_indirect_thunk_rax")).role).toBe("thunk");
    });

    test("what is the same around an offset is so at every offset there", () => {
      for (const it of [image, stripped]) expectTrueStretches(it, at("_start") - 8, at("sizeless") + 24);
    });

    test("a symbol without a size ends with its unwind information", () => {
      const start = at("sizeless");
      expect(image.functionAt(start)).toMatchObject({ name: "sizeless", end: start + 2 });
      expect(image.functionAt(start + 2)).toMatchObject({ name: undefined, start: start + 2 });
      expect(image.functionAt(0)).toBeUndefined();
    });
  });

  describe("C++", () => {
    beforeAll(() => {
      tools.write("t.cc", THROWER);
      // -L keeps the compiler's labels, which tell where the call sites and the landing pad are.
      tools.run("g++ -O2 -fPIC -S t.cc && g++ -shared -nostdlib -Wa,-L -Wl,--discard-none t.s -o t.so");
      tools.run("strip t.so -o bare.so");
    });

    test("only the call inside the try block has a landing pad", () => {
      const sites = [
        ...tools
          .bytes("t.s")
          .toString()
          .matchAll(/\.uleb128 (\.LEHE\d+)-\S+\s+\.uleb128 (0|\.L\d+)/g),
      ];
      const wanted = sites.map(([, , pad]) => (pad === "0" ? undefined : tools.offset("t.so", pad)));
      expect(wanted.slice(0, 2)).toEqual([undefined, expect.any(Number)]);
      const image = tools.image("bare.so");
      expect(sites.map(([, end]) => image.landingPadOf(tools.offset("t.so", end)))).toEqual(wanted);
    });

    test("no range reaches into the PLT", () => {
      const [[start], [text, size]] = rangesOf(tools.elf("t.so"), /^\.(plt|text)$/);
      for (const name of ["t.so", "bare.so"]) expectTrueStretches(tools.image(name), start - 8, text + size + 8);
    });

    test("names are demangled unless that is turned off", () => {
      const entry = tools.offset("t.so", "_ZN3app7guardedEi");
      const cold = tools.offset("t.so", "_ZN3app7guardedEi.cold");
      expect(tools.image("t.so").functionAt(cold)).toMatchObject({ name: "app::guarded", entry, isPart: true });
      expect(tools.image("bare.so").symbolsNamed("app::guarded")).toMatchObject([{ start: entry }]);
      expect(tools.image("bare.so", { demangle: false }).symbolAt(entry).name).toBe("_ZN3app7guardedEi");
    });

    test.each([
      [
        "headers",
        (elf) => [
          [0, 600],
          [elf.source.size - 64 * elf.sections.length, 64 * elf.sections.length],
        ],
      ],
      ["symbols and the PLT", (elf) => rangesOf(elf, /sym|str|plt/)],
      ["unwind and exception tables", (elf) => rangesOf(elf, /eh_frame|except/)],
    ])("damaged %s never throw, and what is found holds the offset", (_, ranges) => {
      const intact = tools.elf("t.so");
      const offsets = rangesOf(intact, /^\.(text|plt)/).flatMap(([start, size]) =>
        Array.from({ length: size >> 2 }, (_, i) => start + 4 * i),
      );
      const store = tools.store();
      const check = (bytes) => {
        const elf = ElfFile.open(memorySource(bytes));
        if (!elf) return;
        elf.buildId();
        const image = new ElfImage(new Binary(elf, "", "", store));
        image.symbolsNamed("risky@plt");
        for (const offset of offsets) {
          image.landingPadOf(offset);
          for (const found of [image.symbolAt(offset), image.functionAt(offset)]) {
            if (found) expect(found.start <= offset && offset < found.end).toBe(true);
          }
        }
      };
      fc.assert(fc.property(mutationsOf(tools.bytes("t.so"), ranges(intact)), check), fuzzRuns(100));
    });
  });
});

function rangesOf(elf, pattern) {
  return elf.sections.filter(({ name, size }) => pattern.test(name) && size > 0).map((it) => [it.offset, it.size]);
}
