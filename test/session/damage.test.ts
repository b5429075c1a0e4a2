import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ItraceError } from "../../src/index.js";
import type { Packets } from "../../src/testing/encode/packets.js";
import { decodeFlow } from "../support/flow-notation.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";
import { eventsOf, injectedOf, textOf } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { recordScenario } from "../support/scenarios.js";

const { numRuns } = fuzzRuns(100);
const letters = fc.constantFrom("cre", "be", "ei3ig4l4", "bei20ns", "beZ", "qibeI", "bAy2i");
const windowSizes = fc.constantFrom(undefined, 1, 100);

const program = `main: call f; a: call * f g; b: jz main times=20; syscall exit
  f: jz out; call g; out: ret   g: syscall; c: jmp * d; d: ret   spin: jmp.s spin   deep: call deep`;

const places = fc.constantFrom("main", "a", "b", "f", "out", "g", "c", "d", "spin", "deep", "main+1", 0x9000n);
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined });
const step = (name: keyof Packets, ...args: fc.Arbitrary<unknown>[]) => fc.tuple(fc.constant(name), ...args);
const tscs = fc.oneof(fc.integer({ min: 2, max: 100_000 }), fc.bigInt(0n, 2n ** 56n - 1n));
const anyPacket = fc.oneof(
  { weight: 4, arbitrary: step("tnt", fc.stringMatching(/^[TN]{1,6}$/)) },
  {
    weight: 2,
    arbitrary: step("psb", maybe(places), fc.record({ tsc: tscs, tma: fc.tuple(fc.nat(999), fc.nat(39)) })),
  },
  ...(["tip", "pge", "pgd", "fup"] as const).map((name) => step(name, maybe(places))),
  ...(["mtc", "cyc", "cbr", "u8"] as const).map((name) => step(name, fc.nat(255))),
  ...(["ovf", "psbStart", "psbEnd", "traceStop"] as const).map((name) => step(name)),
  ...(["ptw", "cfe"] as const).map((name) => step(name, fc.constant(1))),
  step("exstop", fc.record({ ip: fc.boolean() })),
  step("longTnt", fc.stringMatching(/^[TN]{1,47}$/)),
  step("tsc", tscs),
  step("mode", fc.constantFrom(16, 32, 64)),
  step("tsx", fc.constantFrom("begin", "commit", "abort")),
);

const traces = fc.array(anyPacket, { maxLength: 60, size: "max" });
const record = (steps: [keyof Packets, ...unknown[]][]) =>
  recordFlow({
    code: program,
    cpus: 1,
    packets: (p) => steps.reduce((p, [name, ...args]) => p[name](...args), p.psb("main", { tsc: 100 })),
  });

test("any sequence of packets decodes to an end, and time never goes back within a window", async () => {
  const property = fc.asyncProperty(traces, letters, windowSizes, async (steps, itrace, windowBytes) => {
    const events = await eventsOf(record(steps), { itrace, windowBytes });
    // A TSC before the clock's zero gives a time that has wrapped.
    const times = events.map(({ time }) => BigInt.asIntN(64, time));
    if (!windowBytes) expect(times.findIndex((time, i) => time < times[i - 1])).toBe(-1);
  });
  await fc.assert(property, { numRuns });
});

test("any sequence of packets can be logged", async () => {
  const property = fc.asyncProperty(traces, windowSizes, async (steps, windowBytes) => {
    expect(await textOf(record(steps), { itrace: "d+o-a", windowBytes })).toMatch(/^# queue 0.*\n00000000 {2}PSB\n/);
  });
  await fc.assert(property, { numRuns: Math.ceil(numRuns / 4) });
});

test.each([
  ["per-CPU", {}],
  ["per-thread", { encoding: { tsc: false, psbBytes: 64 } }],
])("a mutated %s recording is read, or refused with an ItraceError", async (_, machine) => {
  const recording = recordScenario({
    processes: [{ program, threads: [{ seed: 1 }, { seed: 2, interruptChance: 0.02 }] }],
    machine: { switchChance: 0.05, bufferBytes: 512, encoding: { psbBytes: 64, cyc: true }, ...machine },
  });
  const sound = readFileSync(recording.path);
  const options = fc.record({ itrace: letters, windowBytes: windowSizes });
  const readers = fc.constantFrom(textOf, injectedOf, eventsOf);
  const property = fc.asyncProperty(mutationsOf(sound), options, readers, async (bytes, options, read) => {
    writeFileSync(recording.path, bytes);
    await read(recording, options).catch((error) => expect(error).toBeInstanceOf(ItraceError));
  });
  await fc.assert(property, { numRuns });
});

test("while TSC packets ascend, even nonsense decodes the same wherever the work is cut", async () => {
  const property = fc.asyncProperty(traces, async (steps) => {
    const recording = record(
      steps.flatMap((step, index) => {
        const tsc = 1_000_000 * (index + 1);
        // The execution mode and the clock ratio outlast a PSB+ that does not state them, so they are always stated.
        if (step[0] === "psbEnd" || step[0] === "ovf") return [["cbr", 10], ["mode", 64], step];
        const mode = step[1] === undefined ? [["mode", 64]] : [];
        if (step[0] === "psb") return [["psb", step[1], { tsc, tma: [0, 0], cbr: 10 }], ...mode];
        return [step[0] === "tsc" || step[0] === "u8" ? ["tsc", tsc] : step];
      }),
    );
    const text = (windowBytes?: number) =>
      textOf(recording, { itrace: "be", windowBytes, fields: "+flags", nanoseconds: true });
    expect(await text(1)).toBe(await text());
  });
  await fc.assert(property, { numRuns });
});

test("a TSC too far away for a double to count its ticks gives at most a sample for each instruction", async () => {
  const packets = (p) =>
    p
      .psb("main", { tsc: 100 })
      .tnt("T")
      .tsc(2n ** 55n - 1n)
      .tnt("TT");
  const samples = await decodeFlow({ code: "main: nop; nop; jz main", cpus: 1, packets }, { itrace: "i1t" });
  expect(samples.split(", ").length).toBeLessThanOrEqual(9);
});

test("a whole PSB is found behind several that were cut off", async () => {
  const recording = record([["psbStart"], ["psbStart"], ["psb", undefined, { tsc: 200 }], ["pge", "g"]]);
  expect(await textOf(recording, { itrace: "b", fields: "addr,sym,ip" })).toMatch(/=> +\w+ g\n/);
});
