import fc from "fast-check";
import { expect, test } from "vitest";
import { annotationOf, exportCounts, lineProfileOf } from "../../../src/index.js";
import { withoutWebAssembly } from "../../support/flow-notation.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { BUILT_LIBRARY, captured, eventsOf, linesOf, SAMPLE_RECORDING, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";

const tiny = fc.constantFrom(undefined, 1, 300);

function tally(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/** Each instruction that ran, as `file ip`. */
async function countsOf(recorded, options = {}) {
  const { functions } = await using(recorded, (it) => annotationOf(it, { functions: ["*"], jobs: 1, ...options }));
  const all = functions.flatMap(({ file, instructions }) => instructions.map((it) => ({ file, ...it })));
  const mapOf = (key) => new Map(all.filter((it) => it[key] > 0).map((it) => [`${it.file} ${it.ip}`, it[key]]));
  return { ran: mapOf("count"), taken: mapOf("taken") };
}

const truthOf = (threads, keeps) =>
  tally(
    threads.flatMap((thread) =>
      thread.steps
        .filter((step, index) => step.kind !== "async" && keeps(step, index, thread))
        .map(({ ip }) => `${thread.process.image.path} ${ip}`),
    ),
  );

test("every instruction has the count of the run, and every branch its share, wherever the work is cut", async () => {
  const all = fc.oneof(scenarios({ instructions: 500 }), scenarios({ instructions: 500, encoding: { psbBytes: 8 } }));
  const property = fc.asyncProperty(all, tiny, async (scenario, windowBytes) => {
    const recorded = recordScenario(scenario);
    const { ran, taken } = await countsOf(recorded, { windowBytes });
    expect(ran).toEqual(truthOf(recorded.threads, () => true));
    expect(taken).toEqual(truthOf(recorded.threads, (step) => step.kind === "jcc" && step.taken));
  });
  await fc.assert(property, fuzzRuns(40));
});

test("around a gap nothing is counted that the trace lacks, and all is counted up to the last taken branch", async () => {
  let gapCount = 0;
  const property = fc.asyncProperty(
    scenarios({ gaps: true, instructions: 500 }),
    tiny,
    async (scenario, windowBytes) => {
      const recorded = recordScenario(scenario);
      const isTraced = (_, index, { gaps }) => !gaps.some(({ start, end }) => index >= start && index < end);
      const leadsToBranch = (_, index, thread) => {
        const last = thread.steps.findIndex((step, at) => at >= index && step.taken);
        return !thread.gaps.some(({ start, end }) => start <= last && end > index);
      };
      const { ran } = await countsOf(recorded, { windowBytes });
      const [most, least] = [isTraced, leadsToBranch].map((keeps) => truthOf(recorded.threads, keeps));
      expect([...ran].filter(([key, count]) => !(count <= most.get(key)))).toEqual([]);
      expect([...least].filter(([key, count]) => !(ran.get(key) >= count))).toEqual([]);
      gapCount += recorded.threads.flatMap(({ gaps }) => gaps).length;
    },
  );
  await fc.assert(property, fuzzRuns(30));
  expect(gapCount).toBeGreaterThan(20);
});

test("the counts and the times are the same without WebAssembly", async () => {
  const read = () => using(SAMPLE_RECORDING, async (it) => (await lineProfileOf(it, { jobs: 1 })).lines);
  const lines = await read();
  expect(lines.find(({ srcline }) => srcline === "demo.c:10")).toMatchObject({ sym: "hash", count: 136 });
  expect(lines.reduce((sum, { self }) => sum + self, 0)).toBeGreaterThan(5000);
  expect(await withoutWebAssembly(read)).toEqual(lines);
});

test("with --tid only that thread counts", async () => {
  const threads = [{ seed: 1 }, { seed: 2 }].map((it) => ({ ...it, limit: 400, interruptChance: 0.05 }));
  const body = [{ kind: "if", chance: 0.5, body: [{ kind: "syscall" }], otherwise: [{ kind: "work", size: 3 }] }];
  const recorded = recordScenario({
    processes: [{ program: { functions: [[{ kind: "loop", times: 50, body }]] }, threads }],
  });
  const [, second] = recorded.threads;
  expect((await countsOf(recorded, { tids: [second.tid] })).ran).toEqual(truthOf([second], () => true));
});

test("two ranges of --time count what each counts alone", async () => {
  const times = (await eventsOf(SAMPLE_RECORDING)).map(({ time }) => (Number(time) / 1e9).toFixed(9));
  const ranges = [100, 200, 300, 400].map((at) => `${times[at]},${times[at + 37]}`);
  const sums = new Map();
  for (const time of ranges)
    for (const [key, count] of (await countsOf(SAMPLE_RECORDING, { time })).ran)
      sums.set(key, count + (sums.get(key) ?? 0));
  expect(sums.size).toBeGreaterThan(50);
  expect((await countsOf(SAMPLE_RECORDING, { time: ranges.join(" ") })).ran).toEqual(sums);
});

test("workers give the same bytes as one thread", async () => {
  const built = await import(BUILT_LIBRARY);
  const profileWith = (jobs) =>
    using(
      SAMPLE_RECORDING,
      (it) => captured((to) => built.exportCounts(it, to, { format: "bolt", jobs, windowBytes: 256 })),
      { jobs: 2 },
    );
  const alone = String(await profileWith(1));
  expect(linesOf(alone).length).toBeGreaterThan(50);
  expect(String(await profileWith(3))).toBe(alone);
});

test("BOLT's profile has the taken branches, and tells straight code after a return from the rest", async () => {
  const recorded = recordFlow({
    code: "main: call f; back: jz main; end: syscall   f: nop; leave: ret",
    packets: (p) => p.psb("main").tnt("TTTN").pgd(),
  });
  const text = await using(recorded, (it) => captured((to) => exportCounts(it, to, { format: "bolt" })));
  const named = String(text).replace(/\b[0-9a-f]{6}\b/g, (hex) => recorded.name(BigInt(`0x${hex}`)));
  expect(linesOf(named)).toEqual([
    "B main f 2 0",
    "B back main 1 0",
    "B leave back 2 0",
    "F main main 2",
    "f back back 1",
    "f back end 1",
    "F f leave 2",
  ]);
});

test("code counts from the PSB at which a snapshot starts, and not across the gap before it", async () => {
  const recorded = recordFlow({
    code: "main: nop; middle: nop; test: jz main; end: syscall",
    snapshot: true,
    records: (file, { packets }) => {
      file.auxtrace(packets().psb("middle").tnt("T").bytes, { time: 1 });
      file.auxtrace(packets().psb("test").tnt("N").pgd().bytes, { time: 2, offset: 4096 });
    },
  });
  const { ran } = await countsOf(recorded);
  const named = [...ran].map(([key, count]) => `${recorded.name(BigInt(key.split(" ")[1]))} ${count}`);
  expect(named).toEqual(["middle 1", "test 2", "end 1"]);
});

test("recorded samples of the processor's branch counter are no edges", async () => {
  const flow = {
    code: "main: call f; syscall   f: nop; ret",
    timed: true,
    attrs: [{ name: "branches", type: 0, config: 4n, period: 1 }],
    packets: (p) => p.psb("main", { tsc: 1000 }).tsc(3000).tnt("T").pgd(),
  };
  const records = (file, { image }) => file.sample("branches", { ip: image.start + 7n, time: 2000, period: 1 });
  const { ran } = await countsOf(recordFlow({ ...flow, records }));
  expect([...ran.values()]).toEqual([1, 1, 1, 1]);
});

test("a trace without TNT packets is not counted", async () => {
  const code = "main: jz main; jmp *   done: syscall";
  const recorded = recordFlow({ code, terms: { notnt: true }, packets: (p) => p.psb("main").tip("done").pgd() });
  await expect(countsOf(recorded)).rejects.toMatchObject({
    code: "UNSUPPORTED",
    message: expect.stringMatching(/^counting needs the branches of Intel PT/),
  });
});
