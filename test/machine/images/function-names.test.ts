import { describe, expect, test } from "vitest";
import { namesOfTable } from "../../../src/machine/images/names.js";
import { demangle } from "../../../src/machine/symbols/demangle/demangle.js";
import { parseKallsyms } from "../../../src/machine/symbols/kallsyms.js";
import { answersTo } from "../../../synth/filter/function-names.js";
import { lacks } from "../../support/tools.js";
import { toolchain } from "../elf/toolchain.js";

const tools = toolchain();

describe("in the kernel", () => {
  const lines = ["000 T first", "040 T default_idle", "040 T __cpuidle_text_start"];
  lines.push("080 T __pfx_vfs_read", "080 T __sched_text_start", "090 T vfs_read", "0c0 T __pfx_lost", "0d0 T last");
  const text = lines.map((line) => `ffffffff81000${line}\n`).join("");
  const names = namesOfTable(parseKallsyms(Buffer.from(text), "kallsyms").symbolsOf("").table);

  test("a marker names a sample, as in perf, but no function", () => {
    expect(names.symbolAt(0x44).name).toBe("__cpuidle_text_start");
    expect(names.functionAt(0x44)).toMatchObject({ name: "default_idle", start: 0x40, end: 0x80, aliases: undefined });
  });

  test("padding belongs to the function that follows it", () => {
    expect(names.functionAt(0x86)).toMatchObject({ name: "vfs_read", start: 0x80, entry: 0x90, isPart: false });
    expect(names.functionAt(0x90)).toMatchObject({ name: "vfs_read", start: 0x90, entry: 0x90 });
    expect(names.functionAt(0xc6)).toMatchObject({ name: "__pfx_lost", entry: 0xc0 });
  });
});

describe.skipIf(lacks("gcc", "g++"))("a function answers to", () => {
  test("its aliases, without their versions, and to its mangled name", () => {
    tools.write(
      "a.cc",
      `extern "C" void release() {} extern "C" void give_back() __attribute__((alias("release")));
       __asm__(".symver release, old@V1"); namespace app { void run(int) {} }`,
    );
    tools.write("a.map", "V1 { global: *; };");
    tools.run("g++ -shared -fPIC -Wl,--version-script=a.map a.cc -o a.so");
    const functionOf = (symbol) => tools.image("a.so").functionAt(tools.offset("a.so", symbol));
    const names = ["release", "give_back", "old", "app::run", "_ZN3app3runEi"];
    expect(names.filter((name) => answersTo(functionOf("release"), name))).toEqual(names.slice(0, 3));
    expect(names.filter((name) => answersTo(functionOf("_ZN3app3runEi"), name))).toEqual(names.slice(3));
  });

  test.each([
    ["local variants", "static", "-O2 -shared -fPIC"],
    ["global variants, through the GOT", "", "-O2 -shared -fPIC"],
    ["unoptimized code", "static", "-O0 -shared -fPIC"],
    ["fixed addresses", "static", "-O2 -static -fno-pie -Wl,-e,other"],
    ["i386", "static", "-O2 -m32 -shared -fPIC"],
    ["i386, through the GOT", "", "-O2 -m32 -shared -fPIC"],
  ])("the indirect function that may choose it, and its resolver does not: %s", (_, linkage, flags) => {
    tools.write(
      "i.c",
      `volatile int level; int other(void) { return level + 3; }
       ${linkage} int fast(void) { return level + 1; } ${linkage} int slow(void) { return level + 2; }
       static void *resolve(void) { return level ? fast : slow; }
       int copy(void) __attribute__((ifunc("resolve")));`,
    );
    tools.run(`gcc ${flags} -nostdlib i.c -o i && strip i -o stripped`);
    const symbols = ["fast", "slow", "other", "resolve"];
    for (const file of flags.includes("-shared") ? ["i", "stripped"] : ["i"]) {
      const found = symbols.map((symbol) => tools.image(file).functionAt(tools.offset("i", symbol)));
      expect(found.map((it) => answersTo(it, "copy"))).toEqual([true, true, false, false]);
      expect(found[3].name).toBe(file === "i" ? "resolve" : "copy.resolver");
      expect(found[0].name).toBe(file === "i" || linkage === "" ? "fast" : "copy");
    }
  });

  test("the plainest name of each indirect function, if it is their variant and has none of its own", () => {
    tools.write(
      "two.c",
      `static void shared(void) {} static void *first(void) { return shared; } static void *second(void) { return shared; }
       void __move(void) __attribute__((ifunc("first"))), move(void) __attribute__((alias("__move"), weak));
       void copy(void) __attribute__((ifunc("second"))), cp(void) __attribute__((alias("copy"), weak));`,
    );
    tools.run("gcc -shared -fPIC -nostdlib two.c -o two && strip two -o bare");
    expect(tools.image("bare").functionAt(tools.offset("two", "shared")).name).toBe("copy/move");
  });
});

for (const compiler of ["g++", "clang++-16"]) {
  test.skipIf(lacks(compiler))(`the parts of a coroutine from ${compiler} have names of their own`, () => {
    tools.write(
      "co.cc",
      `#include <coroutine>
       struct task { struct promise_type {
         task get_return_object() { return {}; } void return_void() {} void unhandled_exception() {}
         std::suspend_always initial_suspend() { return {}; } std::suspend_always final_suspend() noexcept { return {}; }
       }; };
       task work() { co_await std::suspend_always{}; }`,
    );
    tools.run(`${compiler} -std=c++20 -shared -fPIC co.cc -o co.so`);
    const parts = tools.image("co.so").namedFunctions();
    const names = parts.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["work", "work [resume]", "work [destroy]"]));
    expect(parts.filter((part) => answersTo(part, "work"))).toHaveLength(1);
  });
}

describe("OCaml", () => {
  test.each([
    ["camlStdlib__List__map_482", "Stdlib.List.map_482"],
    ["camlOps__$2b$21_81", "Ops.+!_81"],
    ["camlOps.first_85", "Ops.first_85"],
    ["caml_call_gc", "caml_call_gc"],
  ])("%s is shown as %s", (raw, shown) => {
    expect(demangle(raw)).toBe(shown);
  });

  test.skipIf(lacks("ocamlopt"))("the marker of a module does not hide its first function", () => {
    tools.write("ops.ml", "let[@inline never] f x = x + 1\nlet () = print_int (f 2)\n");
    tools.run("ocamlopt ops.ml -o ops");
    const start = tools.offset("ops", "camlOps__code_begin");
    const first = { name: expect.stringMatching(/^Ops\.f_\d+$/), start };
    expect(tools.image("ops").symbolAt(start + 1)).toMatchObject(first);
    expect(tools.image("ops").functionAt(start + 1)).toMatchObject(first);
  });
});
