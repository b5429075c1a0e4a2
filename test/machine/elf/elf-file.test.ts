import { beforeAll, describe, expect, test } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { ElfFile, SectionType } from "../../../src/machine/elf/elf-file.js";
import { readSymbols } from "../../../src/machine/elf/elf-symbols.js";
import { columnsOf } from "../../../src/machine/symbols/symbol-columns.js";
import { SymbolTable } from "../../../src/machine/symbols/symbol-table.js";
import { lacks } from "../../support/tools.js";
import { toolchain } from "./toolchain.js";

const tools = toolchain();
const tableOf = (elf) => new SymbolTable(columnsOf([readSymbols(elf, elf.sectionOfType(SectionType.Symbols))]));

test("other files are not ELF", () => {
  expect(ElfFile.open(memorySource(Buffer.alloc(100)))).toBeUndefined();
  expect(ElfFile.open(memorySource(Buffer.from("\x7fELF")))).toBeUndefined();
});

describe.skipIf(lacks("gcc"))("ElfFile", () => {
  beforeAll(() => {
    tools.write("a.s", '.globl _start\n_start: nop\nsecond: ret\n.section .init.text,"ax"\nthird: int3\n');
    tools.run("as a.s -o a.o && as --32 a.s -o a32.o");
  });

  test.each([
    ["elf_x86_64", "a.o", 0xffffffff81000001n],
    ["elf_i386", "a32.o", 0xc1000001n],
  ])("%s: high addresses are exact", (emulation, object, address) => {
    tools.run(`ld -m ${emulation} --build-id=0xc0ffee01 -Ttext=0x${(address - 1n).toString(16)} ${object} -o kernel`);
    const elf = tools.elf("kernel");
    const [second] = tableOf(elf).named("second");
    expect(elf.addressOf(second.start)).toBe(address);
    expect([...elf.bytesAt(elf.offsetOf(address), 1)]).toEqual([0xc3]);
    expect(elf.buildId()).toBe("c0ffee01");
  });

  test("the symbols of a relocatable file count from their sections", () => {
    const elf = tools.elf("a.o");
    const codeOf = (name) => elf.bytesAt(tableOf(elf).named(name)[0].start, 1)[0];
    expect(["_start", "second", "third"].map(codeOf)).toEqual([0x90, 0xc3, 0xcc]);
  });

  test("a large file costs only what is touched", () => {
    tools.write("big.s", ".globl _start\n_start: ret\n.data\n.space 8000000\n");
    tools.run("as big.s -o big.o && ld --build-id big.o -o big");
    const whole = memorySource(tools.bytes("big"));
    let total = 0;
    const read = (into, position) => {
      total += into.length;
      return whole.read(into, position);
    };
    const elf = ElfFile.open({ size: whole.size, read });
    expect(elf.buildId()).toHaveLength(40);
    expect(tableOf(elf).named("_start")).toHaveLength(1);
    expect(total).toBeLessThan(4096);
  });
});
