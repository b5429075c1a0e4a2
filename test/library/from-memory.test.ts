import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRecording } from "../../src/index.js";
import { assemble } from "../../src/testing/encode/assembler.js";
import { elfImage } from "../../src/testing/encode/elf-writer.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { BUILT_LIBRARY, captured, textOf } from "../support/itrace.js";
import { recordProgram } from "../support/script.js";

async function printed(opening, options = {}) {
  const recording = await opening;
  return `${await captured((to) => recording.print(to, options)).finally(() => recording.close())}`;
}

const recorded = recordProgram({ encoding: { psbBytes: 256 } });
const data = new Uint8Array(readFileSync(recorded.path));
const binaries = { "/bin/program0": readFileSync(join(recorded.symfs, "bin/program0")) };

test.each([1, 2])("a recording and its binaries give the same as their files (%i jobs)", async (jobs) => {
  const library = await import(BUILT_LIBRARY);
  const text = await printed(library.openRecording(data, { binaries }), { jobs, windowBytes: 300 });
  expect([text, text]).toEqual([await textOf(recorded), expect.stringContaining("outer+0x")]);
});

test("a binary of another build is not used", async () => {
  const other = { "/bin/program0": elfImage("", assemble("main: ret")).file };
  const recording = await openRecording(data, { binaries: other });
  const { missing } = await recording.print("/dev/null").finally(() => recording.close());
  expect(missing).toMatchObject([{ path: "/bin/program0", message: expect.stringContaining("build id") }]);
});

test("a raw trace and its images need no files", async () => {
  const code = assemble("main: call f; syscall   f: ret");
  const trace = new Packets(code).psb("main").tnt("T").pgd().bytes;
  const targets = (raw) =>
    printed(openRecording(trace, { raw }), { fields: "ip,sym" }).then((text) => text.match(/\S+$/gm));
  const elf = { path: "demo", bytes: elfImage("", code).file };
  expect(await targets({ images: [elf], addressFilter: "filter main/f" })).toEqual(["main", "f", "main"]);
  expect(await targets({ images: [{ path: "flat", bytes: code.bytes, address: code.base }] })).toHaveLength(3);
});

test("contents that are no bytes are refused by name", async () => {
  await expect(openRecording(data, { binaries: { "/bin/x": "text" as never } })).rejects.toMatchObject({
    code: "USAGE",
    message: "bad contents of /bin/x: expected a Uint8Array",
  });
});
