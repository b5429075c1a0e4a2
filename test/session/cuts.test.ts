import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fuzzRuns } from "../support/fuzz.js";
import { eventsOf, injectedOf, linesOf, textOf, using } from "../support/itrace.js";
import { hasPerf, perf } from "../support/perf.js";
import { recordFlow } from "../support/record-flow.js";
import { recordScenario, scenarios } from "../support/scenarios.js";

const shown = { fields: "+flags", nanoseconds: true };
const tiny = fc.constantFrom(1, 40, 300);
const rough = (limits = {}) => scenarios({ gaps: true, splitPackets: true, instructions: 300, ...limits });
/** Frequent PSBs let cuts fall everywhere. */
const finely = { encoding: { psbBytes: 8 } };
const timed = (machine = {}) => rough({ encoding: { tsc: true }, machine });

describe.each(["cre", "be", "i7ig5l4", "i40nsg5l4"])("--itrace=%s", (itrace) => {
  test("gives the same bytes at any number of jobs", async () => {
    const outputs = fc.constantFrom(textOf, injectedOf);
    const jobCounts = fc.constantFrom(2, 3);
    const property = fc.asyncProperty(
      rough(finely),
      tiny,
      outputs,
      jobCounts,
      async (scenario, windowBytes, outputOf, jobs) => {
        const recording = recordScenario(scenario);
        const run = async (jobs) =>
          (await outputOf(recording, { itrace, windowBytes, jobs, ...shown })).toString("hex");
        expect(await run(jobs)).toBe(await run(1));
      },
    );
    await fc.assert(property, fuzzRuns(4));
  });
});

test("stacks are the same with so many workers that none decodes a second window ahead", async () => {
  const [scenario] = fc.sample(rough({ ...finely, instructions: 2000, recursion: true }), { seed: 1, numRuns: 1 });
  const run = (jobs) => textOf(recordScenario(scenario), { itrace: "i7ig5l4", windowBytes: 40, jobs, ...shown });
  const expected = await run(1);
  expect(expected.length).toBeGreaterThan(10_000);
  expect(await run(8)).toBe(expected);
});

test.each(["cre", "be", "i7ig5l4"])("--itrace=%s gives the same text wherever the work is cut", async (itrace) => {
  const property = fc.asyncProperty(fc.oneof(rough(), rough(finely)), tiny, async (scenario, windowBytes) => {
    const recording = recordScenario(scenario);
    expect(await textOf(recording, { itrace, windowBytes, ...shown })).toBe(
      await textOf(recording, { itrace, ...shown }),
    );
  });
  await fc.assert(property, fuzzRuns(10));
});

test("where a period goes by time, a cut may change which instructions are sampled, but not their times or stacks", async () => {
  let count = 0;
  const spell = ({ tid, time, ip, callchain, branchStack }) =>
    `${tid} ${time} ${ip} ${callchain} ${branchStack.map(({ from, to }) => [from, to])}`;
  const property = fc.asyncProperty(fc.oneof(rough(), rough(finely)), tiny, async (scenario, windowBytes) => {
    const recording = recordScenario(scenario);
    const every = new Set((await eventsOf(recording, { itrace: "i1ig5l4" })).map(spell));
    const sampled = (await eventsOf(recording, { itrace: "i40nsg5l4", windowBytes })).map(spell);
    expect(sampled.filter((sample) => !every.has(sample))).toEqual([]);
    count += sampled.length;
  });
  await fc.assert(property, fuzzRuns(10));
  expect(count).toBeGreaterThan(100);
});

test("a timeless trace is cut at whole bytes, whatever size the options give its windows", async () => {
  // Each PSB+ and TNT is one round of the loop, and together they outgrow one window.
  const rounds = 8000;
  const recording = recordFlow({
    code: "main: jz main",
    packets: (packets) => Array.from({ length: rounds }).reduce((more) => more.psb("main").tnt("T"), packets),
  });
  const events = await eventsOf(recording, { itrace: "bi999i" });
  expect(events.filter(({ event }) => event === "branches")).toHaveLength(rounds);
});

describe.each([14, 40])("where each PSB's TSC trails the last of %i MTC periods, as far as it may", (periods) => {
  const [slip, span] = [4096, 320 * periods];
  const tscs = Array.from({ length: 30 }, (_, index) => 10_000 + index * (span - slip));
  // The branch right after a PSB keeps the time of the MTC before it.
  const expected = tscs.flatMap((tsc, index) => [index === 0 ? tsc : tsc + slip, tsc + span]).map(BigInt);
  const round = (packets, tsc) =>
    packets
      .psb("main", { tsc, tma: [0, 0] })
      .tnt("T")
      .mtc(periods)
      .tnt("T");
  const recording = recordFlow({ code: "main: jz main", cpus: 1, packets: (packets) => tscs.reduce(round, packets) });
  const timesOf = async (options) => (await eventsOf(recording, { itrace: "b", ...options })).map(({ time }) => time);

  test("no seam of two windows loses a branch or changes its time", async () => {
    expect(await timesOf({ windowBytes: 1 })).toEqual(expected);
  });

  test("nor does the start of --time", async () => {
    for (const start of [tscs[20] + 1, tscs[20] + slip]) {
      const time = `${(start / 1e9).toFixed(9)},`;
      expect(await timesOf({ time })).toEqual(expected.filter((time) => time >= start));
    }
  });
});

describe("shards", () => {
  const shardsOf = (count: number) => Array.from({ length: count }, (_, index) => ({ index: index + 1, count }));
  const counts = fc.integer({ min: 2, max: 5 });

  test("their text, joined in order, is the whole", async () => {
    const letters = fc.constantFrom("cre", "be");
    const property = fc.asyncProperty(
      rough(finely),
      tiny,
      counts,
      letters,
      async (scenario, windowBytes, count, itrace) => {
        const recording = recordScenario(scenario);
        const parts = await Promise.all(
          shardsOf(count).map((shard) => textOf(recording, { itrace, shard, windowBytes })),
        );
        expect(parts.join("")).toBe(await textOf(recording, { itrace }));
      },
    );
    await fc.assert(property, fuzzRuns(10));
  });

  test("each injected one is a perf.data that names its own samples, and together they hold all", async ({ skip }) => {
    const property = fc.asyncProperty(rough(finely), counts, async (scenario, count) => {
      const recording = recordScenario(scenario);
      const part = { ...recording, path: join(recording.folder, "part.data") };
      let joined = "";
      for (const shard of shardsOf(count)) {
        await using(recording, (opened) => opened.inject(part.path, { shard, windowBytes: 40, jobs: 1 }));
        joined += await textOf(part, shown);
        if (!hasPerf || shard.index !== 2) continue;
        const samples = (await eventsOf(part)).filter(({ error }) => !error);
        const lines = linesOf(perf(["script", "-i", part.path, "-F", "comm,tid"])).filter(
          (line) => !/error/.test(line),
        );
        expect(lines.map((line) => line.trim().split(/ +/))).toEqual(samples.map(({ comm, tid }) => [comm, `${tid}`]));
      }
      expect(joined).toBe(await textOf(recording, shown));
    });
    await fc.assert(property, fuzzRuns(6));
    skip(!hasPerf, "a part of it needs perf");
  });
});

describe("a selection gives exactly the matching events", () => {
  const row = ({ event, cpu, tid, time, ip, addr, flags }) => `${event} ${cpu} ${tid} ${time} ${ip} ${addr} ${flags}`;
  const seconds = (time: bigint) => `${time / 10n ** 9n}.${`${time % 10n ** 9n}`.padStart(9, "0")}`;
  const windowSizes = fc.option(tiny, { nil: undefined, freq: 2 });

  test("--time START,END, with both ends inside", async () => {
    const places = fc.tuple(fc.nat(), fc.nat());
    const property = fc.asyncProperty(timed(), places, windowSizes, async (scenario, places, windowBytes) => {
      const recording = recordScenario(scenario);
      const events = await eventsOf(recording, { itrace: "be" });
      const indexes = places.map((place) => place % events.length).sort((a, b) => a - b);
      const [start, end] = indexes.map((index) => events[index].time);
      const check = async (time: string, keeps: (time: bigint) => boolean) => {
        const selected = await eventsOf(recording, { itrace: "be", time, windowBytes });
        expect(selected.map(row)).toEqual(events.filter(({ time }) => keeps(time)).map(row));
      };
      await check(`${seconds(start)},${seconds(end)}`, (time) => time >= start && time <= end);
      await check(`,${seconds(start)} ${seconds(end + 1n)},`, (time) => time <= start || time > end);
    });
    await fc.assert(property, fuzzRuns(12));
  });

  test("--time in percentages, whose slices add up", async () => {
    const property = fc.asyncProperty(timed(), windowSizes, async (scenario, windowBytes) => {
      const recording = recordScenario(scenario);
      const text = (time?: string) => textOf(recording, { itrace: "be", time, windowBytes });
      const quarters = await Promise.all([1, 2, 3, 4].map((slice) => text(`25%/${slice}`)));
      expect(quarters.join("")).toBe(await text());
      expect(await text("25%-75%")).toBe(quarters[1] + quarters[2]);
      expect(await text("25%/4,0%-25%")).toBe(quarters[0] + quarters[3]);
    });
    await fc.assert(property, fuzzRuns(6));
  });

  test.each([
    ["cpus", "cpu", timed({ perThread: false }), "i7i"],
    // A longer period would also count the instructions of other threads, which are not always decoded.
    ["tids", "tid", rough(), "i1i"],
    ["pids", "pid", rough(), "i1i"],
  ])("%s", async (option, field, someScenarios, sampling) => {
    const letters = fc.constantFrom("be", `cr${sampling}`);
    const property = fc.asyncProperty(
      someScenarios,
      fc.nat(),
      letters,
      windowSizes,
      async (scenario, place, itrace, windowBytes) => {
        const recording = recordScenario(scenario);
        const events = await eventsOf(recording, { itrace });
        const id = events[place % events.length][field];
        const selected = await eventsOf(recording, { itrace, [option]: [id, 99], windowBytes });
        expect(selected.map(row)).toEqual(events.filter((event) => event[field] === id).map(row));
      },
    );
    await fc.assert(property, fuzzRuns(10));
  });
});
