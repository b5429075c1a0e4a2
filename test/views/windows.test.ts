// A view that is made window by window must equal the one that is made from all call events in one pass.

import fc from "fast-check";
import { expect, test } from "vitest";
import { exportCalls, latencyOf, profileOf } from "../../src/index.js";
import { fuzzRuns } from "../support/fuzz.js";
import { BUILT_LIBRARY, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { recordScenario, scenarios } from "../support/scenarios.js";
import { callEventSourceOf } from "../synth/stacks/call-event-source.js";
import { outputOf } from "./call-events.js";

const recordings = scenarios({ gaps: true, hardStacks: true, instructions: 600, encoding: { psbBytes: 8 } });
const tiny = fc.constantFrom(1, 40, 300);
const scopes = fc.record(
  { depth: fc.integer({ min: 1, max: 4 }), minDuration: fc.nat(60), roots: fc.constantFrom(["f1"], ["f[02]"]) },
  { requiredKeys: [] },
);

/** The same calls, as an input that knows no windows. */
function inOnePass(recording) {
  return { callSource: (options) => callEventSourceOf(recording, options) };
}

async function viewsOf(input, options) {
  const folded = (weight) => outputOf(exportCalls, input, { ...options, format: "folded", weight });
  const { buckets, partial, slowest } = await latencyOf(input, { ...options, functions: ["f[123]"], slowest: 3 });
  return {
    profile: (await profileOf(input, options)).functions,
    folded: `${await folded("calls")}${await folded("instructions")}${await folded(undefined)}`,
    // Only windows have addresses, and they number the calls in their own way.
    latency: { buckets, partial, slowest: slowest.map(({ id, parent, entry, callSite, ...call }) => call) },
  };
}

test("profile, flame graph and latency do not depend on where the work is cut", async () => {
  let calls = 0;
  const property = fc.asyncProperty(recordings, tiny, scopes, (scenario, windowBytes, scope) =>
    using(recordScenario(scenario), async (recording) => {
      const whole = await viewsOf(inOnePass(recording), { ...scope, jobs: 1 });
      expect(await viewsOf(recording, { ...scope, windowBytes, jobs: 1 })).toEqual(whole);
      calls += whole.profile.reduce((sum, row) => sum + row.calls, 0);
    }),
  );
  await fc.assert(property, fuzzRuns(12));
  expect(calls).toBeGreaterThan(200);
});

test("profile and pprof are the same at any number of jobs", async () => {
  const built = await import(BUILT_LIBRARY);
  const property = fc.asyncProperty(
    recordings,
    fc.constantFrom(40, 300),
    scopes,
    async (scenario, windowBytes, scope) => {
      const { path, symfs } = recordScenario(scenario);
      const recording = await built.openRecording(path, { symfs });
      const run = async (jobs) => {
        const options = { ...scope, windowBytes, jobs };
        const pprof = await outputOf(built.exportCalls, recording, { ...options, format: "pprof" });
        return [(await built.profileOf(recording, options)).functions, pprof.toString("hex")];
      };
      expect(await run(2)).toEqual(await run(1));
      await recording.close();
    },
  );
  await fc.assert(property, fuzzRuns(3));
});

test("the totals of a recursion 70,000 deep nest, and none of its time is untraced", async () => {
  const depth = 70_000;
  const recorded = recordFlow({
    code: "main: call outer; syscall   outer: call f; ret   f: jz .out; call f; .out: ret",
    timed: true,
    packets: (packets) => {
      packets.psb("main", { tsc: 1000 });
      for (let level = 1; level < depth; level++) packets.tnt("N");
      packets.tnt("T").tsc(2000);
      for (let level = 1; level < depth; level++) packets.tip(".out");
      return packets.tsc(3000).tip("outer+5").tsc(4000).tip("main+5").pgd();
    },
  });
  const { functions } = await using(recorded, (recording) => profileOf(recording));
  const [outer, f] = ["outer", "f"].map((name) => functions.find((row) => row.name === name));
  expect(f).toMatchObject({ calls: depth, partial: 0, untraced: 0, self: f.total });
  expect(f.total).toBeGreaterThan(0);
  expect(outer.total).toBe(f.total + outer.self);
});
