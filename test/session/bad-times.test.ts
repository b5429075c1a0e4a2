import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/testing/encode/assembler.js";
import { decodeFlow } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { eventsOf, textOf } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

// Each queue is a number of periods: a PSB+, and two branches that are taken nowhere else.
const PERIODS = 12;
const CPUS = [0, 1];
const STEP = 3_000_000;
const labels = CPUS.map((cpu) => Array.from({ length: 2 * PERIODS + 1 }, (_, index) => `c${cpu}_${index}`));
const code = assemble(labels.flatMap((ofCpu) => ofCpu.map((label) => `${label}: jmp *`)).join("; "));
const timeOf = (period: number) => STEP * (period + 1);

/** `psb` replaces the TSC of a PSB+, and `none` leaves it out. The others are packets between the two branches. */
type Fault = { cpu: number; period: number; kind: "psb" | "none" | "tsc" | "cyc" | "mtc"; value: bigint };

function record(faults: Fault[]) {
  const trace = (p, cpu: number) => {
    for (let period = 0; period < PERIODS; period++) {
      const own = faults.filter((fault) => fault.cpu === cpu && fault.period === period);
      const tsc = own.find(({ kind }) => kind === "psb")?.value ?? timeOf(period);
      const time = own.some(({ kind }) => kind === "none") ? {} : { tsc, tma: [0, 0] };
      const [here, middle, next] = labels[cpu].slice(2 * period);
      p.psb(here, { ...time, cbr: 10 }).tip(middle);
      for (const { kind, value } of own) if (kind !== "psb" && kind !== "none") p[kind](value);
      p.tip(next);
    }
    return p.pad(16).bytes;
  };
  return recordFlow({
    code,
    cpus: CPUS.length,
    records: (file, { packets }) => {
      file.itraceStart({ cpu: 1, time: 1 });
      for (const cpu of CPUS) file.trace(trace(packets(), cpu), { cpu, time: timeOf(PERIODS) });
    },
  });
}

const faults = fc.array(
  fc.record({
    cpu: fc.constantFrom(...CPUS),
    period: fc.nat(PERIODS - 1),
    kind: fc.constantFrom("psb", "psb", "none", "tsc", "cyc", "mtc"),
    value: fc.noBias(fc.oneof(fc.bigInt(2n, BigInt(2 * timeOf(PERIODS))), fc.bigInt(2n, 2n ** 54n))),
  }),
  { minLength: 1, maxLength: 8 },
);
const windowSizes = fc.constantFrom(1, 100, 300, undefined);

test("whatever the packets say of the time, every branch is given once, or an error marks its loss", async () => {
  const property = fc.asyncProperty(faults, windowSizes, async (faults, windowBytes) => {
    const recording = record(faults);
    const events = await eventsOf(recording, { itrace: "be", windowBytes });
    for (const cpu of CPUS) {
      // An error has the address of the branch that it stands for, which is the last of its period.
      const own = events.filter((event) => event.cpu === cpu);
      expect(own.map(({ ip }) => recording.name(ip))).toEqual(labels[cpu].slice(0, -1));
      const isDamaged = (period) => faults.some((it) => it.cpu === cpu && it.period === period && it.kind !== "psb");
      expect(own.filter(({ error }, index) => error && !isDamaged((index - 1) / 2))).toEqual([]);
    }
  });
  await fc.assert(property, fuzzRuns(150));
});

test("nor does the output then depend on the number of workers", async () => {
  const property = fc.asyncProperty(faults, async (faults) => {
    const recording = record(faults);
    const text = (jobs) => textOf(recording, { itrace: "be", windowBytes: 1, jobs, nanoseconds: true });
    expect(await text(3)).toBe(await text(1));
  });
  await fc.assert(property, fuzzRuns(6));
});

describe.each([
  ["psb", 2n ** 50n],
  ["psb", 2n],
  ["tsc", 2n ** 50n],
  ["tsc", 2n],
  ["cyc", 2n ** 25n],
  ["cyc", 2n ** 50n],
])("one damaged %s of %i", (kind, value) => {
  test("changes the time of no other period, and hides none from --time", async () => {
    // Only earlier PSBs show a time to be too early.
    for (let damaged = value === 2n ? 2 : 0; damaged < PERIODS - (value === 2n ? 0 : 1); damaged++) {
      const recording = record([{ cpu: 0, period: damaged, kind, value }]);
      const periodOf = ({ ip }) => labels[0].indexOf(recording.name(ip)) >> 1;
      const others = async (options) =>
        (await eventsOf(recording, { itrace: "b", cpus: [0], ...options }))
          .filter((event) => periodOf(event) !== damaged)
          .map(({ time }) => Number(time));
      const expected = Array.from({ length: 2 * PERIODS }, (_, index) => index >> 1)
        .filter((period) => period !== damaged)
        .map(timeOf);
      expect(await others({})).toEqual(expected);
      expect(await others({ windowBytes: 1 })).toEqual(expected);
      expect(await others({ time: "0.010,0.025" })).toEqual(expected.filter((time) => time > 10e6 && time < 25e6));
    }
  });
});

test("a CYC that leaps past the next PSB is a bad packet, also in the fast path", async () => {
  const packets = (p) =>
    p.psb("main", { tsc: 100, cbr: 10 }).tnt("T").cyc(30_000_000).tnt("TT").psb("main", { tsc: 900 }).tnt("T");
  expect(await decodeFlow({ code: "main: jz main", cpus: 1, packets })).toBe(
    "jcc main→main, bad-packet@main, jcc main→main",
  );
});

test("a long pause, and a clock that is set back for good, are no damage", async () => {
  const tscs = [90e6, 91e6, 5e9, 10e6, 11e6, 12e6];
  const round = (p, tsc) =>
    p
      .psb("main", { tsc })
      .tnt("T")
      .tsc(tsc + 1e5)
      .tnt("T");
  const decoded = await decodeFlow({ code: "main: jz main", cpus: 1, packets: (p) => tscs.reduce(round, p) });
  expect(decoded.split(", ")).toEqual(Array(2 * tscs.length).fill("jcc main→main"));
});
