import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ElfFile } from "../../../src/machine/elf/elf-file.js";
import { readGoFunctions } from "../../../src/machine/elf/go-functions.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { lacks } from "../../support/tools.js";
import { toolchain } from "./toolchain.js";

const tools = toolchain();
const SLOW = 180_000;

describe.skipIf(lacks("go", "gcc"))("a stripped Go program", () => {
  beforeAll(() => {
    tools.write(
      "main.go",
      `package main
       type counter struct{ n int }
       //go:noinline
       func (c *counter) add(n int) { c.n += n }
       func main() { (&counter{}).add(1) }`,
    );
  });

  test.each([
    ["plain", "", ""],
    ["position-independent", "-buildmode=pie", ""],
    ["linked externally", "", "-linkmode=external"],
    ["both", "-buildmode=pie", "-linkmode=external"],
    ["both, by lld", "-buildmode=pie", '-linkmode=external -extldflags "-B/usr/lib/llvm-16/bin -fuse-ld=lld"'],
  ])(
    "%s: has the names and bounds that its symbols had",
    (_, mode, flags) => {
      tools.run(`go build ${mode} -ldflags='${flags}' -o full main.go 2>&1 && strip full -o stripped`);
      const [full, stripped] = [tools.image("full"), tools.image("stripped")];
      for (const name of ["main.main", "main.(*counter).add", "runtime.newstack", "gogo"]) {
        const [{ start, end }] = full.symbolsNamed(name);
        expect(stripped.symbolAt(end - 1)).toMatchObject({ name, start });
        expect(stripped.functionAt(start)).toMatchObject({ name, start, entry: start });
        // The padding before the next function counts too.
        expect(stripped.functionAt(start).end - end).toBeLessThan(64);
      }
    },
    SLOW,
  );

  test(
    "a damaged table never throws",
    () => {
      tools.run("go build -ldflags=-s -o small main.go");
      const { offset, size } = tools.elf("small").sectionNamed(".gopclntab");
      const ranges = [
        [offset, 72],
        [offset, size],
      ];
      const check = (bytes) => {
        const rows = readGoFunctions(ElfFile.open(memorySource(bytes)));
        const sizes = rows?.sizes.subarray(0, rows.count) ?? [];
        expect(sizes.every((size, row) => size > 0 && Number.isSafeInteger(rows.starts[row]))).toBe(true);
      };
      fc.assert(fc.property(mutationsOf(tools.bytes("small"), ranges), check), fuzzRuns(100));
    },
    SLOW,
  );
});
