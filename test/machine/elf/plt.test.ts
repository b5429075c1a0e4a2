import { beforeAll, describe, expect, test } from "vitest";
import { lacks } from "../../support/tools.js";
import { toolchain } from "./toolchain.js";

const tools = toolchain();

describe.skipIf(lacks("gcc"))("the PLT", () => {
  beforeAll(() => {
    // Taking the address of `three` moves its stub to .plt.got.
    tools.write("user.c", "void one(), two(), three(); void *f() { one(); two(); three(); return three; }");
    tools.write(
      "ifunc.c",
      `static void real() {}
       static void *resolve() { return real; }
       void chosen() __attribute__((ifunc("resolve"))), other() __attribute__((ifunc("resolve")));
       void _start() { chosen(); other(); }`,
    );
  });

  test.each([
    ["lazy", ""],
    ["bound at once", "-Wl,-z,now"],
    ["with .plt.sec", "-fcf-protection -Wl,-z,ibtplt"],
    ["i386", "-m32"],
    ["i386 with .plt.sec", "-m32 -fcf-protection -Wl,-z,ibtplt"],
    ["in a segment with another load bias", "-Wl,--section-start=.plt=0x700000"],
  ])("%s: stubs have the names that objdump gives", (_, flags) => {
    tools.run(`gcc -shared -fPIC -nostdlib ${flags} user.c -o lib.so`);
    const image = tools.image("lib.so");
    const stubs = tools.labels("lib.so").filter(({ name }) => name.endsWith("@plt"));
    expect(stubs.map(({ name }) => name).sort()).toEqual(["one@plt", "three@plt", "two@plt"]);
    for (const { name, offset } of stubs) {
      expect(image.symbolAt(offset + 5)).toMatchObject({ name, start: offset });
      expect(image.functionAt(offset)).toMatchObject({ name, entry: offset, role: "plt" });
      expect(image.symbolsNamed(name).map(({ start }) => start)).toContain(offset);
    }
    const plt = tools.elf("lib.so").sectionNamed(".plt").offset;
    expect(image.functionAt(plt + 6)).toMatchObject({ start: plt, name: undefined, role: "plt" });
    expect(image.functionAt(plt + 16).name).toMatch(/^(one|two)@plt$/);
  });

  test.each(["-m64", "-m32"])("%s: a static program's stubs are named for their indirect function", (flag) => {
    tools.run(`gcc ${flag} -static -nostdlib -fno-pie -fcf-protection=none ifunc.c -o static`);
    const { offset, size } = tools.elf("static").sectionNamed(".plt");
    const image = tools.image("static");
    for (const start of [offset, offset + size / 2]) {
      expect(image.functionAt(start)).toMatchObject({ start, end: start + size / 2, name: "chosen@plt", role: "plt" });
    }
  });
});
