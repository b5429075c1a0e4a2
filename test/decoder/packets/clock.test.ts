import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CLOCK_1GHZ, CLOCK_2400MHZ, crystal, nanoseconds, ticks } from "../../../src/testing/encode/clock.js";
import { onBothPaths } from "../../support/flow-notation.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { eventsOf, textOf } from "../../support/itrace.js";
import { type Flow, recordFlow } from "../../support/record-flow.js";

/** Each `tnt("T")` is one branch, which shows the time. A tick is a nanosecond, and an MTC comes every 320. */
const probe = { code: "main: jz main", cpus: 1 };

async function timesOf(flow: Partial<Flow>) {
  const events = await onBothPaths({ ...probe, ...flow }, (recording) => eventsOf(recording, { itrace: "be" }));
  expect(events.filter(({ error }) => error && error.code !== 7)).toEqual([]);
  return events.filter(({ ip, error }) => ip !== 0n && !error).map(({ time }) => time);
}

function clock(name: string, { expected, ...flow }: Partial<Flow> & { expected: (number | bigint)[] }) {
  test(name, async () => expect(await timesOf(flow)).toEqual(expected.map(BigInt)));
}

describe("TSC, TMA and MTC", () => {
  clock("tsc tnt tsc tnt", {
    packets: (p) => p.psb("main", { tsc: 1000 }).tnt("TT").tsc(5000).tnt("T"),
    expected: [1000, 1000, 5000],
  });

  clock("tma mtc: the fast counter and the low bits of the crystal count", {
    packets: (p) =>
      p
        .psb("main", { tsc: 10_000, tma: [83, 7] })
        .tnt("T")
        .mtc(11)
        .tnt("T")
        .mtc(12)
        .tnt("T"),
    expected: [10_000, 10_000 - 7 + 5 * 40, 10_000 - 7 + 13 * 40],
  });

  clock("tma mtc: a fast counter above 255", {
    clock: { tscPerCtc: [400, 1] },
    packets: (p) =>
      p
        .psb("main", { tsc: 10_000, tma: [7, 300] })
        .mtc(1)
        .tnt("T"),
    expected: [10_100],
  });

  clock("mtc mtc: packets are dropped, and the payload wraps", {
    packets: (p) =>
      p
        .psb("main", { tsc: 10_000, tma: [250 * 8, 0] })
        .mtc(253)
        .tnt("T")
        .mtc(2)
        .tnt("T"),
    expected: [10_000 + 3 * 320, 10_000 + 8 * 320],
  });

  clock("mtc without a tma tells nothing", {
    packets: (p) => p.psb("main", { tsc: 10_000 }).mtc(9).tnt("T"),
    expected: [10_000],
  });

  clock("mtc ovf mtc: the crystal goes on", {
    packets: (p) =>
      p
        .psb("main", { tsc: 10_000, tma: [0, 0] })
        .mtc(1)
        .tnt("T")
        .ovf()
        .fup("main")
        .mtc(9)
        .tnt("T"),
    expected: [10_320, 10_000 + 9 * 320],
  });

  clock("tma mtc: mtc_period=9 with a crystal count above 16 bits", {
    terms: { mtc_period: 9 },
    packets: (p) =>
      p
        .psb("main", { tsc: 10_000, tma: [0x1_ff00, 0] })
        .mtc(0x100)
        .tnt("T")
        .mtc(0x101)
        .tnt("T"),
    expected: [10_000 + 0x100 * 40, 10_000 + 0x300 * 40],
  });

  clock("mtc tsc: a TSC just behind the MTC does not take time back", {
    packets: (p) =>
      p
        .psb("main", { tsc: 10_000, tma: [0, 0] })
        .mtc(1)
        .tnt("T")
        .tsc(10_300)
        .tnt("T"),
    expected: [10_320, 10_320],
  });

  test("a ratio of 250/3 ticks to the crystal does not drift", async () => {
    const periods = Array.from({ length: 1000 }, (_, index) => index + 1);
    const times = await timesOf({
      clock: { tscPerCtc: [250, 3] },
      packets: (p) => periods.reduce((p, n) => p.mtc(n).tnt("T"), p.psb("main", { tsc: 1000, tma: [0, 0] })),
    });
    expect(times).toEqual(periods.map((n) => 1000n + (BigInt(n) * 8n * 250n) / 3n));
  });
});

describe("CYC and CBR", () => {
  const terms = { cyc: 1 };

  clock("cyc tnt: short and long packets at the nominal ratio", {
    terms,
    packets: (p) =>
      p
        .psb("main", { tsc: 1000, cbr: 10 })
        .cyc(31)
        .tnt("T")
        .cyc(32)
        .tnt("T")
        .cyc(2 ** 33)
        .tnt("T"),
    expected: [1031, 1063, 1063 + 2 ** 33],
  });

  clock("cyc cbr cyc: a faster core has shorter cycles", {
    terms,
    packets: (p) => p.psb("main", { tsc: 1000, cbr: 5 }).cyc(100).tnt("T").cbr(40).cyc(100).tnt("T"),
    expected: [1200, 1225],
  });

  clock("cyc cyc: fractions of a tick add up", {
    terms,
    packets: (p) => p.psb("main", { tsc: 1000, cbr: 40 }).cyc(3).tnt("T").cyc(3).tnt("T").cyc(3).tnt("T"),
    expected: [1000, 1001, 1002],
  });

  clock("cyc mtc cyc cyc mtc: cycles are spread over the time that they took", {
    terms,
    packets: (p) =>
      p
        .psb("main", { tsc: 1000, tma: [0, 0], cbr: 10 })
        .cyc(320)
        .mtc(1)
        .cyc(160)
        .tnt("T")
        .cyc(480)
        .mtc(2)
        .tnt("T"),
    expected: [1400, 1640],
  });

  test("cyc mtc: cycles that overshoot the next MTC do not take time back", async () => {
    const times = await timesOf({
      terms,
      packets: (p) =>
        p
          .psb("main", { tsc: 1000, tma: [0, 0], cbr: 10 })
          .cyc(500)
          .tnt("T")
          .mtc(1)
          .tnt("T")
          .cyc(1)
          .mtc(9)
          .tnt("T"),
    });
    expect(times).toEqual([1500n, 1500n, 1000n + 9n * 320n]);
  });
});

describe("conversion to nanoseconds", () => {
  /** The sideband is as late as the trace, and so gives the bits that a TSC packet lacks. */
  function recordAt(tscs: bigint[], clock = CLOCK_2400MHZ) {
    const [first, ...later] = tscs;
    return recordFlow({
      ...probe,
      clock,
      records: (file, { packets }) => {
        const start = packets().psb("main", { tsc: first, tma: crystal(clock, first) });
        const { bytes } = later.reduce((p, tsc) => p.tsc(tsc).tnt("T"), start.tnt("T"));
        file.trace(bytes, { time: nanoseconds(clock, tscs[later.length]) + 1n });
      },
    });
  }
  const timesAt = async (tscs: bigint[], clock = CLOCK_2400MHZ) =>
    (await eventsOf(recordAt(tscs, clock), { itrace: "be" })).map(({ time }) => time);

  test("is exact at any uptime and for any clock", async () => {
    const clocks = fc.record({ shift: fc.integer({ min: 24, max: 32 }), gigahertz: fc.integer({ min: 11, max: 55 }) });
    const uptimes = fc.constantFrom(10n ** 10n, 2n ** 53n - 5n, 2n ** 55n, 2n ** 59n);
    const steps = fc.array(fc.bigInt(1n, 2n ** 36n), { minLength: 3, maxLength: 10 });
    const property = fc.asyncProperty(clocks, uptimes, steps, async ({ shift, gigahertz }, uptime, steps) => {
      const clock = { ...CLOCK_2400MHZ, shift, mult: Math.round((2 ** shift * 10) / gigahertz) };
      const tscs = steps.map((_, count) => steps.slice(0, count).reduce((a, b) => a + b, ticks(clock, uptime)));
      expect(await timesAt(tscs, clock)).toEqual(tscs.map((tsc) => nanoseconds(clock, tsc)));
    });
    await fc.assert(property, fuzzRuns(40));
  });

  test("follows the counter past the 56 bits of a TSC packet", async () => {
    const tscs = [2n ** 56n - 1000n, 2n ** 56n - 1n, 2n ** 56n + 24n];
    expect(await timesAt(tscs)).toEqual(tscs.map((tsc) => nanoseconds(CLOCK_2400MHZ, tsc)));
  });

  test("prints times past 2^53 nanoseconds", async () => {
    const recording = recordAt([9_007_199_999_999_999n, 9_007_200_000_000_001n], CLOCK_1GHZ);
    const text = await textOf(recording, { itrace: "b", fields: "time", nanoseconds: true });
    expect(text.match(/[\d.]+/g)).toEqual(["9007199.999999999", "9007200.000000001"]);
  });

  clock("an MMAP with time 0 applies from the start, though time_zero is positive", {
    clock: { zero: 5_000_000n },
    packets: (p) => p.psb("main", { tsc: 1000 }).tnt("T"),
    expected: [5_001_000],
  });
});
