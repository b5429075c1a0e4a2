import { beforeAll, describe, expect, test } from "vitest";
import { lacks } from "../../support/tools.js";
import { toolchain } from "./toolchain.js";

const tools = toolchain();
const IBT = "-fcf-protection -Wl,-z,ibtplt";
const LINKERS = [
  { name: "GNU ld", tool: "ld.bfd", flags: "-fuse-ld=bfd", more: [IBT, `${IBT} -Wl,-z,now`] },
  { name: "gold", tool: "ld.gold", flags: "-fuse-ld=gold", more: [] },
  {
    name: "lld",
    tool: "ld.lld-16",
    flags: "-B/usr/lib/llvm-16/bin -fuse-ld=lld",
    more: ["-fcf-protection -Wl,-z,force-ibt", "-Wl,-z,retpolineplt", "-Wl,-z,retpolineplt,-z,now"],
  },
  { name: "mold", tool: "mold", flags: "-fuse-ld=mold", more: [IBT] },
];

beforeAll(() => {
  // Taking the address of `free` moves its stub to .plt.got.
  tools.write(
    "main.c",
    `int puts(const char *), getchar(void); void free(void *); void *volatile kept;
     static void real(void) {}
     static void *resolve(void) { return real; }
     void chosen(void) __attribute__((ifunc("resolve")));
     int main(void) { puts(""); getchar(); free(kept); chosen(); kept = free; return 0; }`,
  );
});

/** The file offsets that the calls of `main` lead to, by objdump. */
function calleesOfMain(program) {
  const code = tools.run(`objdump -dF --disassemble=main ${program}`);
  return [...code.matchAll(/\tcall +([0-9a-f]+) /g)].map(([, to]) => tools.elf(program).offsetOf(BigInt(`0x${to}`)));
}

for (const { name, tool, flags, more } of LINKERS) {
  describe.skipIf(lacks("gcc", tool))(`the stubs of ${name}`, () => {
    test.each(["", "-Wl,-z,now", "-fno-pie -no-pie", ...more])("are name@plt with flags '%s'", (extra) => {
      tools.run(`gcc -O1 -fno-builtin ${flags} ${extra} main.c -o main 2>/dev/null`);
      const image = tools.image("main");
      const callees = calleesOfMain("main");
      const names = ["puts@plt", "getchar@plt", "free@plt", "chosen@plt"];
      expect(callees.map((start) => image.symbolAt(start))).toMatchObject(
        names.map((name, at) => ({ name, start: callees[at] })),
      );
      expect(callees.map((start) => image.functionAt(start + 1))).toMatchObject(
        names.map((name, at) => ({ name, entry: callees[at], role: "plt" })),
      );
      const { offset, size } = tools.elf("main").sectionNamed(".plt");
      for (let at = offset; at < offset + size; at++) expect(image.symbolAt(at).name).toMatch(/^\w+@plt$|^\.plt$/);
    });

    test("are name@plt on i386", () => {
      tools.write("lib.c", "void one(), two(); void *main() { one(); two(); return two; }");
      tools.run(`gcc -m32 -shared -fPIC -nostdlib ${flags} lib.c -o lib.so`);
      const names = calleesOfMain("lib.so").map((start) => tools.image("lib.so").symbolAt(start + 1).name);
      expect(names.slice(-2)).toEqual(["one@plt", "two@plt"]);
    });

    test("keep the name of an indirect function whose address is taken, and so does its variant", () => {
      tools.write("taken.c", "void chosen(void); void *address(void) { return chosen; }");
      tools.run(`gcc -O1 -fno-builtin -fno-pie -no-pie ${flags} main.c taken.c -o taken`);
      const image = tools.image("taken");
      expect(image.symbolAt(calleesOfMain("taken").at(-1)).name).toBe("chosen@plt");
      expect(image.functionAt(tools.offset("taken", "real")).aliases).toEqual(["chosen"]);
    });

    test("are named for the indirect function in a static program, or else for their place", () => {
      tools.run(`gcc -O1 -fno-builtin -static ${flags} main.c -o static && strip static -o stripped`);
      const start = calleesOfMain("static").at(-1);
      expect(tools.image("static").symbolAt(start)).toMatchObject({ name: "chosen@plt", start });
      const name = `offset_0x${start.toString(16)}@plt`;
      expect(tools.image("stripped").functionAt(start)).toMatchObject({ name, start, role: "plt" });
    });
  });
}

test.skipIf(lacks("gcc"))("short stubs may be padded with int3, as in mold 2", () => {
  const stubs = ["one", "two"].map((name) => `jmp *${name}@GOTPCREL(%rip); int3; int3\n`).join("");
  tools.write("short.s", `.section .stubs,"ax"\n${stubs}.section .note.GNU-stack,""\n`);
  tools.run(
    "gcc -shared -nostdlib short.s -o linked.so && objcopy --rename-section .stubs=.plt.got linked.so short.so",
  );
  const { offset } = tools.elf("short.so").sectionNamed(".plt.got");
  expect(tools.image("short.so").symbolAt(offset + 9)).toMatchObject({ name: "two@plt", start: offset + 8 });
});
