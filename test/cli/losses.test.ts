import { expect, test } from "vitest";
import { describeRecording } from "../../src/index.js";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { captured, input, itrace, linesOf, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

const [LOST, AUX, LOST_SAMPLES] = [2, 11, 13];
const [TRUNCATED, PARTIAL] = [1, 4];
const BY_FILTER = 1 << 15;

const record = (records?) =>
  recordFlow({ code: "main: call f; syscall   f: ret", packets: (p) => p.psb("main").tnt("T").pgd(), records });
const lossy = record((file) =>
  file
    .sideband(LOST, new ByteWriter().u64(1, 40))
    .sideband(LOST, new ByteWriter().u64(1, 2))
    .sideband(LOST_SAMPLES, new ByteWriter().u64(7))
    .sideband(LOST_SAMPLES, new ByteWriter().u64(1000), {}, BY_FILTER)
    .sideband(AUX, new ByteWriter().u64(4096, 0, PARTIAL))
    .sideband(AUX, new ByteWriter().u64(4096, 0, PARTIAL | TRUNCATED)),
);
const LOSSES = [
  { kind: "records", count: 42, message: expect.stringContaining("lost 42 records") },
  { kind: "samples", count: 7, message: expect.stringContaining("lost 7 samples") },
  { kind: "partial-trace", count: 2, message: expect.stringContaining("2 pieces of trace are partial") },
  { kind: "truncated-trace", count: 1, message: expect.stringContaining("trace was lost once") },
];
const summaryOf = (recorded) =>
  using(recorded, async (recording) => {
    let summary: unknown;
    await captured(async (to) => (summary = await recording.print(to)));
    return summary;
  });

test("the library counts each kind of loss", async () => {
  expect(await summaryOf(lossy)).toMatchObject({ errors: [{ code: 8 }], losses: LOSSES });
  expect((await describeRecording(lossy.path)).losses).toEqual(LOSSES);
});

test("a recording that lost nothing says nothing", async () => {
  const whole = record();
  expect(await summaryOf(whole)).toEqual({ errors: [], missing: [] });
  expect(itrace(["info", ...input(whole)]).stdout).not.toMatch(/^lost/m);
});

test.each(["script", "inject", "graph", "profile", "latency -T f", "export --format folded"])(
  "itrace %s ends by saying what was lost",
  (command) => {
    const { status, stderr } = itrace([...command.split(" "), ...input(lossy)]);
    expect([status, linesOf(stderr).slice(-4)]).toEqual([0, LOSSES.map(({ message }) => message)]);
  },
);

test("info lists the losses", () => {
  const lines = linesOf(itrace(["info", ...input(lossy)]).stdout).filter((line) => line.startsWith("lost "));
  expect(lines).toEqual(LOSSES.map(({ message }) => message));
});

test("a recording with a jitdump warns that patches to its code are not in it", () => {
  const jit = record((file) => file.mmap2({ path: "/tmp/jit-1000.dump", start: 0x500000n, size: 4096 }));
  expect(itrace(input(jit)).stderr).toContain("a direct branch shows its old target");
  expect(itrace(input(record())).stderr).toBe("");
});
