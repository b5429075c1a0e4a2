import { expect, test } from "vitest";
import { printGraph, profileOf } from "../../src/index.js";
import { eventsOf, SAMPLE_RECORDING, using } from "../support/itrace.js";
import { outputOf } from "./call-events.js";

const times = (await eventsOf(SAMPLE_RECORDING)).map(({ time }) => (Number(time) / 1e9).toFixed(9));
const ranges = Array.from({ length: 12 }, (_, at) => `${times[100 + 50 * at]},${times[120 + 50 * at]}`);

test.each([undefined, 1])("the time between two ranges is nobody's own (windows of %s)", async (windowBytes) => {
  const selfOf = async (time) => {
    const { functions } = await using(SAMPLE_RECORDING, (it) => profileOf(it, { time, windowBytes, jobs: 1 }));
    return functions.reduce((sum, { self }) => sum + self, 0);
  };
  let alone = 0;
  for (const range of ranges) alone += await selfOf(range);
  expect(alone).toBeGreaterThan(1000);
  expect(await selfOf(ranges.join(" "))).toBe(alone);
});

test("the graph marks the time between two ranges as a gap", async () => {
  const graphOf = async (time) => `${await using(SAMPLE_RECORDING, (it) => outputOf(printGraph, it, { time }))}`;
  expect(await graphOf(ranges[0])).not.toContain("gap");
  expect(await graphOf(`${ranges[0]} ${ranges[5]}`)).toContain("/* gap in the trace */");
});
