import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { dumpPackets } from "../../../src/library/dump.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { hasPerf, perf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const folder = temporaryFolder();
const packetLines = (text) => text.match(/^\. {2}[0-9a-f]{8}: .*$/gm) ?? [];
async function dumped(path, options = {}) {
  await dumpPackets(path, join(folder, "dump.txt"), options);
  return packetLines(readFileSync(join(folder, "dump.txt"), "latin1"));
}

function everyPacket(p) {
  p.psb("main", { tsc: 2n ** 55n + 5n, tma: [0xabcd, 0x1ff], cbr: 24, pip: 0x12345000n, vmcs: 0xabc000n });
  p.tnt("TNNT").longTnt("NT".repeat(23)).pad(11).tip(0xffffffff81000000n).pge(0x7f0012345678n).pgd().fup("main");
  p.tip(0x8000000000000001n).mode(32).mode(16, { interruptFlag: true }).tsx("begin").tsx("abort").mtc(0).cyc(3);
  p.cyc(2 ** 40)
    .ovf()
    .pip(0xfff000n, { nonRoot: true })
    .mnt(2n ** 63n)
    .traceStop()
    .ptw(7, { size: 4 });
  p.ptw(2n ** 64n - 1n, { ip: true })
    .exstop()
    .exstop({ ip: true })
    .mwait(0x21, 1)
    .pwre(2, 1, { hardware: true });
  p.pwrx(1, 6, 4)
    .bbp(1)
    .bip(2, 2n ** 40n)
    .bep()
    .bbp(4, 4)
    .bip(31, 9)
    .bep({ ip: true });
  return p
    .cfe(1, 14, { ip: true })
    .cfe(2)
    .evd(1, 2n ** 47n)
    .u8(0x02, 0xff, 0x99, 0xe0, 0x04);
}

test.skipIf(!hasPerf)("every kind of packet, and bytes that are none, are printed as perf prints them", async () => {
  // Enough of them to cross the reads of the file.
  const packets = (p) => Array.from({ length: 100 }).reduce(everyPacket, p);
  const { path } = recordFlow({ code: "main: ret", packets });
  const wanted = packetLines(perf(["script", "-D", "-i", path]));
  expect(wanted.length).toBeGreaterThan(4000);
  expect(await dumped(path)).toEqual(wanted);
});

test("processors can be chosen", async () => {
  const records = (file, { packets }) => file.trace(packets().ovf().bytes).trace(packets().mtc(7).bytes, { cpu: 1 });
  const { path } = recordFlow({ code: "main: ret", cpus: 2, records });
  expect(await dumped(path, { cpus: [1] })).toEqual([expect.stringMatching(/ MTC 0x7$/)]);
});

test("each byte of any raw file is shown once", async () => {
  const byte = fc.oneof(fc.constantFrom(0, 2, 0x82, 0x63, 0x99), fc.nat(255));
  const property = fc.asyncProperty(fc.array(byte, { maxLength: 300, size: "max" }), async (bytes) => {
    writeFileSync(join(folder, "raw"), Buffer.from(bytes));
    const lines = await dumped(join(folder, "raw"), { raw: {} });
    expect(lines.map((line) => line.slice(13, 61).replaceAll(" ", "")).join("")).toBe(
      Buffer.from(bytes).toString("hex"),
    );
  });
  await fc.assert(property, fuzzRuns(25));
});
