import fc from "fast-check";
import { expect, test } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ElfFile, SectionType } from "../../../src/machine/elf/elf-file.js";
import { readSymbols } from "../../../src/machine/elf/elf-symbols.js";
import { Binding } from "../../../src/machine/symbols/symbol-rows.js";
import { cString } from "../../../src/perf-data/layout.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { lacks } from "../../support/tools.js";
import { toolchain } from "./toolchain.js";

const tools = toolchain();

const SOURCE = `
.file "first.c"
.globl strong, hidden, chosen
.weak weak
.hidden hidden
.type strong, @function; .type chosen, @gnu_indirect_function; .type datum, @object
strong: weak: nop
hidden: label: nop
chosen: ret
.size strong, 2
.data
datum: .long 1
.bss
zeroed: .long 0
`;

function rowsOf(bytes) {
  const elf = ElfFile.open(memorySource(bytes));
  const table = elf?.sectionOfType(SectionType.Symbols);
  const rows = table && readSymbols(elf, table);
  return Array.from({ length: rows?.count ?? 0 }, (_, row) => ({
    name: cString(Buffer.from(rows.names), rows.nameKeys[row]),
    start: rows.starts[row],
    size: rows.sizes[row],
    binding: rows.bindings[row],
  }));
}

test.skipIf(lacks("as")).each([
  ["--64", "-m elf_x86_64 -Ttext=0xffffffff81000000"],
  ["--32", "-m elf_i386"],
])(
  "symbols are read by their offsets in the file, which no damage makes negative or inexact (%s)",
  (width, linking) => {
    tools.write("a.s", SOURCE);
    tools.run(`as ${width} a.s -o a.o && ld ${linking} -N --no-warn-rwx-segments -e strong a.o -o a`);
    const sound = tools.bytes("a");
    const text = ElfFile.open(memorySource(sound)).sectionNamed(".text").offset;
    expect(rowsOf(sound)).toEqual(
      expect.arrayContaining([
        { name: "strong", start: text, size: 2, binding: Binding.Global },
        { name: "weak", start: text, size: 0, binding: Binding.Weak },
        { name: "label", start: text + 1, size: 0, binding: Binding.Local },
        { name: "chosen", start: text + 2, size: 0, binding: Binding.Global },
        expect.objectContaining({ name: "datum" }),
      ]),
    );
    expect(rowsOf(sound).map(({ name }) => name)).not.toContain("hidden");
    const isOffset = ({ start }) => Number.isSafeInteger(start) && start >= 0;
    const property = fc.property(mutationsOf(sound), (bytes) => rowsOf(bytes).every(isOffset));
    fc.assert(property, fuzzRuns(1000));
  },
);
