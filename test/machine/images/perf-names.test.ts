import { describe, expect, test } from "vitest";
import { lacks } from "../../support/tools.js";
import { toolchain } from "../elf/toolchain.js";

const tools = toolchain();
const BASE = 0x10000000;

function record(type, misc, ...parts) {
  const bytes = Buffer.concat([Buffer.alloc(8), ...parts]);
  bytes.writeUInt32LE(type, 0);
  bytes.writeUInt16LE(misc, 4);
  bytes.writeUInt16LE(bytes.length, 6);
  return bytes;
}
const words = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);

/** A pipe-mode recording that maps one file whole and has a sample at each offset. */
function recordingOf(path, offsets) {
  const [USER, THREAD, IP_AND_TID] = [2, 2 ** 32 + 1, 3];
  const name = Buffer.alloc((path.length + 8) & ~7);
  name.write(path);
  return Buffer.concat([
    Buffer.from("PERFILE2"),
    words(16),
    record(64, 0, words(64 * 2 ** 32 + 1, 0, 1, IP_AND_TID, 0, 0, 0, 0), words(1)),
    record(1, USER, words(THREAD, BASE, 1 << 24, 0), name),
    ...offsets.map((offset) => record(9, USER, words(BASE + offset, THREAD))),
  ]);
}

/** Functions with aliases of every binding, with and without sizes, and with labels inside. */
function tangledAssembly(count) {
  return Array.from({ length: count }, (_, i) => {
    const binding = (name, n) => [`.globl ${name}`, `.weak ${name}`, ""][n % 3];
    const names = [`f${i}`, `__f${i}`, `longer_f${i}`].slice(0, 1 + (i % 3));
    const heads = names.map((name, n) => `${binding(name, (i >> 2) * (n + 1))}\n.type ${name},@function\n${name}:`);
    const sizes = names.filter((_, n) => (i >> n) % 5 > 0).map((name) => `.size ${name},.-${name}`);
    return [...heads, "nop", i % 2 ? `label${i}: nop` : "", `call outside${i % 9}@plt`, ...sizes, "nop\n"].join("\n");
  }).join("");
}

describe.skipIf(lacks("gcc", "perf"))("symbols are perf's", () => {
  test.each([7, 40, 300])("among %i functions with aliases and overlaps", (count) => {
    tools.write("a.s", `${tangledAssembly(count)}.section .note.GNU-stack,""\n`);
    tools.run("gcc -shared a.s -o a.so");
    const { offset, size } = tools.elf("a.so").sectionNamed(".text");
    const offsets = Array.from({ length: size }, (_, i) => offset + i);
    tools.write("perf.data", recordingOf(tools.path("a.so"), offsets));
    const lines = tools.run("perf script -i - -F ip,sym,symoff < perf.data").trim().split("\n");
    const image = tools.image("a.so");
    const named = lines.map((line) => line.trim().split(" ")).filter(([, name]) => name !== "[unknown]");
    expect(named.length).toBeGreaterThan(size / 2);
    const ours = named.map(([address]) => {
      const at = Number.parseInt(address, 16) - BASE;
      const symbol = image.symbolAt(at);
      return [address, `${symbol?.name}+0x${(at - symbol?.start).toString(16)}`];
    });
    expect(ours).toEqual(named);
  });
});
