import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Packets } from "../../src/testing/encode/packets.js";
import { input, itrace } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

const flow = (p) => p.psb("main").tnt("T").pgd();
const recording = recordFlow({
  code: "main: call f; syscall   f: ret",
  packets: flow,
  records: (file) => file.comm("a\x1b[2Jb"),
});
const raw = join(recording.folder, "trace.bin");
writeFileSync(raw, flow(new Packets(recording.code)).bytes);

test("info prints for a person, with names as plain text, or as JSON", () => {
  const { status, stdout } = itrace(["info", ...input(recording)]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^mode +full, per-thread, user$/m);
  expect(stdout).toMatch(/^ +found +\/bin\/demo at /m);
  expect(stdout).not.toContain("\x1b");
  expect(JSON.parse(itrace(["info", "--json", recording.path]).stdout).binaries).toMatchObject([{ status: "missing" }]);
});

test.each([[["-i", recording.path]], [["--raw", raw]]])("dump prints packets (%#)", (args) => {
  expect(itrace(["dump", ...args]).stdout).toMatch(/^\. {2}0000001[0-9a-f]: {2}06 +TNT T \(1\)$/m);
});

test("--image takes an address and an offset, and refuses bare hexadecimal", () => {
  const run = (place) => itrace(["--raw", raw, "--image", `${recording.symfs}/bin/demo@${place}`, "-F", "ip,sym"]);
  expect(run("0x401000+4096").stdout).toMatch(/401007 f$/m);
  expect(run("7f00")).toMatchObject({ status: 2, stderr: expect.stringContaining("0x before hexadecimal") });
});
