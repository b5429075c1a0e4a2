import { describe, expect, it } from "vitest";
import { exportCalls } from "../../../src/index.js";
import { SAMPLE_RECORDING, using } from "../../support/itrace.js";
import { inputOf, outputOf } from "../call-events.js";
import { slicesOf } from "./perfetto-reader.js";

const exported = (format, script, options = {}, settings = {}) =>
  outputOf(exportCalls, inputOf(script, settings), { format, ...options });
const sampleSlices = (options) =>
  using(SAMPLE_RECORDING, async (it) => slicesOf(await outputOf(exportCalls, it, { format: "perfetto", ...options })));

describe("perfetto", () => {
  const outline = async (...args) =>
    slicesOf(await exported("perfetto", ...args)).map(
      ({ name, track, depth }) => `${track}:${"  ".repeat(depth)}${name}`,
    );

  it("nests calls that start together, also under callers that are inferred", async () => {
    expect(await outline("0 +a, 0 +b, 0 -b, 0 -a, 0 +c, 0 -c, 0 -d, 0 -e", {}, { hasTime: false })).toEqual([
      "1:e",
      "1:  d",
      "1:    a",
      "1:      b",
      "1:    c",
    ]);
  });

  it("has tracks for threads, other stacks and untraced time, and shows errors", async () => {
    expect(await outline("0 +a, 1 switch 1, 1 +b, 2 switch 0, 3 gap 7, 4 -a, 5 pause, 8 resume, @1 6 +c")).toEqual([
      "1:a",
      "9:b",
      "3:[stack 1 (b)]",
      "1:  trace error 7: Overflow packet",
      "2:[untraced]",
      "6:c",
    ]);
  });

  it("has exact times after months of uptime, and says how a call ended", async () => {
    const origin = 30_000_000_000_000_000n;
    const [slice] = slicesOf(await exported("perfetto", "1 +a, 9000000001 -a unwound", {}, { origin }));
    expect(slice).toMatchObject({ start: origin + 1n, end: origin + 9_000_000_001n, args: { note: "unwound" } });
  });

  it("leaves out short calls", async () => {
    expect(await outline("0 +a, 0 +b, 1 -b, 1 +c, 9 -c, 9 -a", { minDuration: 5 })).toEqual(["1:a", "1:  c"]);
  });

  it("keeps a fiber on one track, and shows which thread ran it when", async () => {
    const script = "0 switch 7, 0 +work, 2 switch 0, @1 3 switch 7, @1 4 +step, @1 5 -step, @1 6 -work, @1 6 switch 0";
    const slices = slicesOf(await exported("perfetto", script, {}, { origin: 0n }));
    expect(slices.map(({ track, name, start, end }) => `${track}:${name} ${start}-${end}`)).toEqual([
      "9:work 0-6",
      "3:[stack 1 (work)] 0-2",
      "8:[stack 1 (work)] 3-6",
      "9:step 4-5",
    ]);
  });

  it("gives a chosen call its ordinal, its line and what its untraced time was, and nothing else", async () => {
    const slices = await sampleSlices({ roots: ["send_reply"], slowest: 1, lines: true });
    expect(slices.map(({ name }) => name)).toEqual([
      "send_reply",
      "[untraced]",
      "[system call in system_call + switched out on CPU 1]",
      "system_call",
    ]);
    expect(slices[0].args).toEqual({ call: 4n, line: expect.stringMatching(/^\w+\.c:\d+$/) });
  });
});
