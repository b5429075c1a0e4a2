import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Synthesizer } from "../../synth/synthesizer.js";
import { generateRecording } from "../bench/generate.js";
import { fuzzRuns } from "../support/fuzz.js";
import { linesOf, textOf } from "../support/itrace.js";
import { scenarios } from "../support/model/arbitraries.js";
import { recordScenario } from "../support/model/scenario.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const busy = generateRecording(temporaryFolder(), { bytes: 150_000, cpus: 11, threads: 30, switches: 600 });
const runAhead = vi.spyOn(Synthesizer.prototype, "runAhead");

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

async function expectSameChainsInTurns(recording, options) {
  runAhead.mockReset();
  const ahead = await textOf(recording, options);
  const ranAhead = runAhead.mock.results.some(({ value }) => value);
  runAhead.mockReturnValue(false);
  expect(linesOf(ahead)).toEqual(linesOf(await textOf(recording, { ...options, jobs: 1 })));
  return ranAhead;
}

test("stacks that run ahead of the other processors give the same chains", async () => {
  expect(await expectSameChainsInTurns(busy, { itrace: "i300ig" })).toBe(true);
  await expectSameChainsInTurns(busy, { itrace: "i300ig", jobs: 2, windowBytes: 20_000 });
});

test("also with forks, signals, exceptions and gaps", async () => {
  const machine = { cpus: 4, perThread: false };
  const hard = scenarios({ hardStacks: true, gaps: true, instructions: 600, machine, encoding: { tsc: true } });
  const property = fc.asyncProperty(hard, async (scenario) => {
    await expectSameChainsInTurns(recordScenario(scenario), { itrace: "i23ig" });
  });
  await fc.assert(property, fuzzRuns(25));
});
