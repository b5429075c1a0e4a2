import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { surveyInput } from "../../src/library/input.js";
import { SwitchRuns } from "../../src/session/switch-runs.js";
import { recordProgram } from "../script/support.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";
import { scenarios } from "../support/model/arbitraries.js";
import { recordScenario } from "../support/model/scenario.js";

const read = vi.spyOn(SwitchRuns.prototype, "read");

async function surveyOf(path) {
  const { data, survey } = await surveyInput(path, {});
  data.close();
  const { extents, sideband, span, queues, damage } = survey;
  return { extents, sideband, span, queues, damage };
}

/** Returns how many records the runs took. */
async function expectSameWithout(path) {
  read.mockReset();
  const withRuns = await surveyOf(path).catch(String);
  const taken = read.mock.results.reduce((sum, { value }) => sum + value, 0);
  read.mockReturnValue(0);
  expect(withRuns).toEqual(await surveyOf(path).catch(String));
  return taken;
}

test("generated recordings are surveyed as they are record by record", async () => {
  let taken = 0;
  const property = fc.asyncProperty(scenarios({ gaps: true }), async (scenario) => {
    taken += await expectSameWithout(recordScenario(scenario).path);
  });
  await fc.assert(property, fuzzRuns(30));
  expect(taken).toBeGreaterThan(100);
});

test("so is one of many extents, and copies of it that are damaged", async () => {
  const { path } = recordProgram({ cpus: 2, switchChance: 0.9 }, 8000);
  expect(await expectSameWithout(path)).toBeGreaterThan(200);
  expect((await surveyOf(path)).extents.length).toBeGreaterThan(2);
  const property = fc.asyncProperty(mutationsOf(readFileSync(path)), async (bytes) => {
    writeFileSync(path, bytes);
    await expectSameWithout(path);
  });
  await fc.assert(property, fuzzRuns(200));
});
