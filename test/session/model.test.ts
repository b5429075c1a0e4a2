import fc from "fast-check";
import { expect, test } from "vitest";
import { BranchFlags } from "../../src/index.js";
import { kindOf } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { eventsOf } from "../support/itrace.js";
import { recordScenario, scenarios } from "../support/scenarios.js";

const { numRuns } = fuzzRuns(30);
const windowSizes = fc.constantFrom(undefined, 16, 300);

const spellTruth = ({ kind, from, to }) => `${kind} ${from.toString(16)} ${to.toString(16)}`;
const spellEvent = (event) => spellTruth({ kind: kindOf(event), from: event.ip, to: event.addr });

test("decoding gives back the execution, in time order and on the right CPUs", async () => {
  const property = fc.asyncProperty(scenarios({ splitPackets: true }), windowSizes, async (scenario, windowBytes) => {
    const recording = recordScenario(scenario);
    const events = await eventsOf(recording, { itrace: "be", windowBytes });
    expect(events.length).toBe(recording.threads.flatMap(({ branches }) => branches).length);
    for (const { pid, tid, branches } of recording.threads) {
      const own = events.filter((event) => event.tid === tid && event.pid === pid);
      expect(own.map(spellEvent)).toEqual(branches.map(spellTruth));
      if (recording.perCpu) expect(own.map(({ cpu }) => cpu)).toEqual(branches.map(({ cpu }) => cpu));
    }
    expect(events.findIndex(({ time }, i) => i > 0 && time < events[i - 1].time)).toBe(-1);
  });
  await fc.assert(property, { numRuns });
});

test("with gaps, it gives all but the lost branches, and an error for each gap", async () => {
  const withGaps = scenarios({ splitPackets: true, gaps: true });
  const property = fc.asyncProperty(withGaps, windowSizes, async (scenario, windowBytes) => {
    const recording = recordScenario(scenario);
    const events = await eventsOf(recording, { itrace: "be", windowBytes });
    for (const { tid, branches, gaps } of recording.threads) {
      const own = events.filter((event) => event.tid === tid);
      const ran = own.filter(({ error, flags }) => !error && !(flags & BranchFlags.traceBegin));
      expect(ran.map(spellEvent)).toEqual(
        branches.filter(({ kind, lost }) => kind !== "begin" && !lost).map(spellTruth),
      );
      const errors = own.filter(({ error }) => error).map(kindOf);
      expect(errors.sort()).toEqual(gaps.map(({ cause }) => cause).sort());
    }
  });
  await fc.assert(property, { numRuns });
});

test("with CYC packets, a thread enters the kernel at its true time, at any uptime", async () => {
  const property = fc.asyncProperty(scenarios({ encoding: { tsc: true, cyc: true } }), async (scenario) => {
    const recording = recordScenario(scenario);
    const events = await eventsOf(recording, { itrace: "b" });
    for (const { tid, branches } of recording.threads) {
      const decoded = events.filter((event) => event.tid === tid && event.addr === 0n).map(({ time }) => time);
      expect(decoded).toEqual(branches.filter(({ to }) => to === 0n).map(({ time }) => time));
    }
  });
  await fc.assert(property, { numRuns: Math.ceil(numRuns / 3) });
});
