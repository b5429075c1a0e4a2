import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inputOf } from "../../src/cli/flags/input.js";
import { openRecording } from "../../src/library/open.js";
import { assemble } from "../../src/testing/encode/assembler.js";
import { elfImage } from "../../src/testing/encode/elf-writer.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { decoded } from "../machine/decoded.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const folder = temporaryFolder();
function put(name, bytes) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}
const code = assemble("main: call f; syscall   f: ret");
const elf = put("demo", elfImage("", code).file);
const flat = put("flat", Buffer.concat([Buffer.alloc(3), code.bytes]));
const trace = new Packets(code)
  .psb("main", { tsc: 4000, tma: [0, 0] })
  .mtc(1)
  .tnt("T")
  .pgd().bytes;
const path = put("trace", trace);
const images = [{ path: elf }];

test("an ELF file is mapped by its program headers", async () => {
  expect((await decoded({ path }, { raw: { images } })).flow).toEqual(["main→f", "f→main+5"]);
});

test("any file is mapped at an address, from an offset", async () => {
  const raw = { images: [{ path: flat, address: code.base, offset: 3 }] };
  expect((await decoded({ path }, { raw })).flow).toEqual(["401000→401007", "401007→401005"]);
});

test("the clock's parameters give times", async () => {
  const timeOf = async (clock) => (await decoded({ path }, { raw: { images, ...clock } })).rows.at(-1).time;
  expect(await timeOf({})).toBe(0n);
  expect(await timeOf({ tscHz: 2e9 })).toBe(2000n);
  expect(await timeOf({ tscHz: 2e9, mtcPeriod: 3, tscCtcRatio: [100, 2] })).toBe(2200n);
});

test("an injected file has the mappings, and cannot replace the trace", async () => {
  const recording = await openRecording(path, { raw: { images, tscHz: 1e9 } });
  await recording.inject(join(folder, "injected"), { itrace: "b" });
  await expect(recording.inject(path)).rejects.toMatchObject({ name: "ItraceError" });
  await recording.close();
  expect((await decoded({ path: join(folder, "injected") })).flow).toEqual(["main→f", "f→main+5"]);
  expect(readFileSync(path).equals(trace)).toBe(true);
});

test.each([
  [{ images: [{ path: flat }] }, "needs an address"],
  [{ images: [{ path: flat, address: 0n, offset: 99 }] }, "none is at offset 99"],
  [{ images: [{ path: join(folder, "gone") }] }, "no such file"],
  [{ tscHz: 2.4 }, "the TSC frequency must be"],
  [{ tscHz: 1e9, mtcPeriod: 3 }, "need both"],
  [{ nominalRatio: 24 }, "need the TSC frequency"],
])("bad options are refused by name (%#)", async (raw, message) => {
  await expect(openRecording(path, { raw })).rejects.toThrow(message);
});

test("flags for a raw trace need --raw, and there is one input", () => {
  expect(() => inputOf("perf.data", { image: images })).toThrow("are for --raw");
  expect(() => inputOf("perf.data", { raw: path })).toThrow("two recordings");
});

test("bytes without a PSB get a notice", async () => {
  const { notices } = await decoded({ path: flat }, { raw: {} });
  expect(notices).toEqual([expect.stringContaining("has no PSB")]);
});

test("a damaged trace decodes, or is refused with a message", async () => {
  const property = fc.asyncProperty(mutationsOf(Buffer.from(trace)), async (bytes) => {
    await decoded({ path: put("damaged", bytes) }, { raw: { images, tscHz: 1e9 } }).catch((error) => {
      expect(error.message).toContain("has no TSC packets");
    });
  });
  await fc.assert(property, fuzzRuns(20));
});
