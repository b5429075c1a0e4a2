import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { memorySource } from "../../../src/base/byte-source.js";
import { exportCalls, printProfile, printTail } from "../../../src/index.js";
import { RecordType } from "../../../src/perf-data/record.js";
import { RecordCursor } from "../../../src/perf-data/record-cursor.js";
import { Merge } from "../../../synth/merge/merge.js";
import { SampleBatch } from "../../../synth/samples/sample-batch.js";
import { generateRecording } from "../../bench/generate.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { captured, linesOf, textOf, using } from "../../support/itrace.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const busy = generateRecording(temporaryFolder(), { bytes: 150_000, cpus: 11, threads: 30, switches: 600 });
const realRunAhead = Merge.prototype.runAhead;
const runAhead = vi.spyOn(Merge.prototype, "runAhead");

test.each([{}, { tids: [1001, 1007] }, { cpus: [0, 3, 4] }])(
  "many processors take turns by time, with and without WebAssembly: %o",
  async (selection) => {
    const options = { itrace: "cr", fields: "time,cpu,tid,ip,addr", nanoseconds: true, ...selection };
    const text = await textOf(busy, options);
    const times = linesOf(text).map((line) => Number(/(\d+\.\d+):/.exec(line)[1]));
    expect(times.length).toBeGreaterThan(1000);
    expect(times.findIndex((time, index) => time < times[index - 1])).toBe(-1);
    vi.stubGlobal("WebAssembly", undefined);
    expect((await textOf(busy, options).finally(() => vi.unstubAllGlobals())) === text).toBe(true);
  },
);

const outputOf = (print) => async (recorded, options) =>
  String(await using(recorded, (recording) => captured((stream) => print(recording, stream, options))));
const SUMS = [
  ["profile", outputOf(printProfile), { json: true }],
  ["profile of a root", outputOf(printProfile), { json: true, roots: ["*1*"], depth: 3 }],
  ["folded", outputOf(exportCalls), { format: "folded", weight: "wall" }],
  ["tail", outputOf(printTail), { last: [] }],
];

/** Returns whether any thread ran ahead. */
async function expectSameInTurns(recording, options, textOfRun = textOf) {
  let ranAhead = false;
  runAhead.mockImplementation(function (limit, batch, follow) {
    realRunAhead.call(this, limit, batch, (span) => {
      const first = span.at;
      const goesOn = follow(span, batch);
      ranAhead ||= span.at > first;
      return goesOn;
    });
  });
  const ahead = await textOfRun(recording, options);
  runAhead.mockImplementation(() => {});
  expect(linesOf(ahead)).toEqual(linesOf(await textOfRun(recording, { ...options, jobs: 1 })));
  return ranAhead;
}

test("stacks that run ahead of the other processors give the same chains", async () => {
  expect(await expectSameInTurns(busy, { itrace: "i200nsg" })).toBe(true);
  await expectSameInTurns(busy, { itrace: "i200nsg", jobs: 2, windowBytes: 20_000 });
});

test.each(SUMS)("and the same %s", async (_, run, options) => {
  expect(await expectSameInTurns(busy, { ...options, jobs: 1 }, run)).toBe(true);
  await expectSameInTurns(busy, { ...options, jobs: 2, windowBytes: 20_000 }, run);
});

/** The first thread of processor 0 seems to stay there, while it also runs on the others. */
function withLostSwitches({ path, symfs }) {
  const bytes = readFileSync(path);
  const [start, size] = [40, 48].map((at) => Number(bytes.readBigUInt64LE(at)));
  const cursor = new RecordCursor(memorySource(bytes), start, start + size);
  for (let kept = 0; cursor.next(); ) {
    const isLost =
      cursor.type === RecordType.SwitchCpuWide && bytes.readInt32LE(cursor.position + cursor.size - 16) === 0;
    if (isLost && ++kept > 2) bytes.writeUInt32LE(RecordType.Unthrottle, cursor.position);
  }
  writeFileSync(`${path}.lost`, bytes);
  return { path: `${path}.lost`, symfs };
}

test.each(["i3000ig", "i2usg"])(
  "%s is the same at any number of jobs for a thread on two processors",
  async (itrace) => {
    const few = generateRecording(temporaryFolder(), { bytes: 600_000, cpus: 3, threads: 4, switches: 400 });
    const text = (recording, jobs) => textOf(recording, { itrace, jobs, windowBytes: 20_000 });
    const lost = withLostSwitches(few);
    runAhead.mockReset();
    const alone = await text(lost, 1);
    expect(alone === (await text(few, 1))).toBe(false);
    expect(alone === (await text(lost, 3))).toBe(true);
  },
);

test("so is a profile, wherever its batches end", async () => {
  const few = generateRecording(temporaryFolder(), { bytes: 600_000, cpus: 3, threads: 4, switches: 20 });
  const lost = withLostSwitches(few);
  const profile = (recording, jobs) => outputOf(printProfile)(recording, { json: true, jobs, windowBytes: 150_000 });
  runAhead.mockReset();
  const alone = await profile(lost, 1);
  expect(alone === (await profile(few, 1))).toBe(false);
  expect(alone === (await profile(lost, 3))).toBe(true);
  const isFull = vi.spyOn(SampleBatch.prototype, "isFull", "get").mockImplementation(function () {
    return this.callEvents.length >= 500;
  });
  expect(alone === (await profile(lost, 1).finally(() => isFull.mockRestore()))).toBe(true);
});

test("also with forks, signals, exceptions and gaps", async () => {
  const machine = { cpus: 4, perThread: false };
  const hard = scenarios({ hardStacks: true, gaps: true, instructions: 600, machine, encoding: { tsc: true } });
  const property = fc.asyncProperty(hard, async (scenario) => {
    const recording = recordScenario(scenario);
    await expectSameInTurns(recording, { itrace: "i90nsg" });
    for (const [, run, options] of SUMS) await expectSameInTurns(recording, options, run);
  });
  await fc.assert(property, fuzzRuns(25));
});
