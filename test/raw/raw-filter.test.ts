import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRecording } from "../../src/library/open.js";
import { assemble } from "../../src/testing/encode/assembler.js";
import { elfImage } from "../../src/testing/encode/elf-writer.js";
import { Packets } from "../../src/testing/encode/packets.js";
import { decoded } from "../machine/decoded.js";
import { itrace, linesOf } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const folder = temporaryFolder();
const [path, elf] = [join(folder, "trace"), join(folder, "my demo, v2")];
const code = assemble("main: call f; syscall   f: call g; ret   g: call h; ret   h: ret");
writeFileSync(elf, elfImage("", code).file);
// Tracing ends at the call of g, with no address.
writeFileSync(path, new Packets(code).psb("main").pgd().bytes);
const images = [{ path: elf }];

const sources = async (addressFilter?: string) => {
  const recording = await openRecording(path, { raw: { images, addressFilter } });
  const names = [];
  for await (const event of recording.events({ itrace: "be" })) if (event.ip) names.push(code.name(event.ip));
  await recording.close();
  return names;
};

test("without its filter, a trace is decoded past its end", async () => {
  expect((await decoded({ path }, { raw: { images } })).flow).toContain("g→h");
});

test.each([
  "filter 0x401000/13",
  `filter 0x1000 / 0xd @ ${elf}`,
  "filter main, filter f",
  `filter main/f@${elf} tracestop h`,
  "tracestop g",
  "stop 0x40100d",
])("decoding stops where the filter stopped the trace (%#)", async (filter) => {
  expect(await sources(filter)).toEqual(["main", "f"]);
});

test.each([
  ["0x401000/13", "expected filter, start, stop or tracestop"],
  ["filter 0x401000", "needs a size"],
  ["filter 40100d/1", "no image has code at '40100d'"],
  ["filter g/main", "needs a size"],
  ["stop 0x10000000000401000", "its address exceeds 64 bits"],
  ["filter main/0xffffffffffffffff", "its end exceeds 64 bits"],
  ["filter main@other", "other is not among the images"],
])("'%s' is refused", async (filter, message) => {
  await expect(sources(filter)).rejects.toMatchObject({ code: "USAGE", message: expect.stringContaining(message) });
});

test("a number that is too long for a record is refused", async () => {
  await expect(sources(`filter main/0x${"f".repeat(70_000)}`)).rejects.toMatchObject({ code: "USAGE" });
});

test("the flag may be repeated", () => {
  const flags = ["--raw", path, "--image", elf, "--address-filter", "filter main", "--address-filter", "filter f"];
  expect(linesOf(itrace([...flags, "--itrace=c", "-F", "ip,sym"]).stdout).at(-1)).toMatch(/401007 f$/);
  expect(itrace(["info", ...flags]).stdout).toMatch(/^filter +filter 0x401000\/0x7,filter 0x401007\/0x6$/m);
});
