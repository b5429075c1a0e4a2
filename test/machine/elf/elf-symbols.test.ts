import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Arena } from "../../../decoder/arena.js";
import { memorySource } from "../../../src/byte-source.js";
import { ElfFile, SectionType } from "../../../src/machine/elf/elf-file.js";
import { readSymbols } from "../../../src/machine/elf/elf-symbols.js";
import { SymbolKernel } from "../../../src/machine/symbols/fast-path/tables.js";
import { fuzzRuns, mutationsOf } from "../../support/fuzz.js";
import { lacks } from "../../support/tools.js";
import { workshop } from "./toolchain.js";

const shop = workshop();
const kernel = new SymbolKernel(new Arena());
const scans = vi.spyOn(kernel, "scan");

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

function rowsOf(bytes, fastPath?) {
  const elf = ElfFile.open(memorySource(bytes));
  const table = elf?.sectionOfType(SectionType.Symbols);
  const rows = table && readSymbols(elf, table, elf, fastPath);
  return Array.from({ length: rows?.count ?? 0 }, (_, row) =>
    [rows.nameOf(row), rows.starts[row], rows.sizes[row], rows.bindings[row], rows.units[row]].join(),
  );
}

test.skipIf(lacks("as")).each([
  ["--64", "-m elf_x86_64 -Ttext=0xffffffff81000000"],
  ["--32", "-m elf_i386"],
])("the symbols of a file are the same without WebAssembly, whatever its damage (%s)", (width, linking) => {
  shop.write("a.s", SOURCE);
  shop.run(`as ${width} a.s -o a.o && ld ${linking} -N --no-warn-rwx-segments -e strong a.o -o a`);
  const sound = shop.bytes("a");
  const names = rowsOf(sound).map((row) => row.split(",")[0]);
  expect(names).toEqual(expect.arrayContaining(["strong", "weak", "label", "chosen", "datum"]));
  const property = fc.property(mutationsOf(sound), (bytes) => {
    expect(rowsOf(bytes, kernel)).toEqual(rowsOf(bytes));
  });
  fc.assert(property, { ...fuzzRuns(1000), examples: [[sound]] });
  expect(scans).toHaveReturnedWith(true);
});
