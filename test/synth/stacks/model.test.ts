import fc from "fast-check";
import { expect, test } from "vitest";
import { exportCalls } from "../../../src/index.js";
import { callStack } from "../../../src/testing/model/interpreter.js";
import { CallEvent } from "../../../synth/calls/call-event-kinds.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { all, eventsOf, textOf, using } from "../../support/itrace.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";
import { outputOf } from "../../views/call-events.js";
import { callEventsOf } from "./call-events.js";

const { numRuns } = fuzzRuns(20);
const windowSizes = fc.constantFrom(undefined, 16, 300);
const limits = { hardStacks: true, instructions: 500 };
/** Without time stamps, nothing tells where in its parent's trace a process was forked. */
const timed = scenarios({ ...limits, encoding: { tsc: true } });
const withGaps = scenarios({ ...limits, gaps: true });

test("the call chain of every instruction is the model's stack", async () => {
  const ran = new Set();
  const property = fc.asyncProperty(timed, windowSizes, async (scenario, windowBytes) => {
    const recording = recordScenario(scenario);
    const events = await eventsOf(recording, { itrace: "i1ig200", windowBytes });
    for (const { tid, steps, process } of recording.threads) {
      const code = recording.codes[Number(process.name.at(-1))];
      for (const { ip, kind } of steps) if (kind === "call") ran.add(code.name(ip).match(/^[a-z]+/)[0]);
      const executed = steps.filter(({ kind }) => kind !== "async");
      const chains = executed.map((step) => [step.ip, ...callStack(step).map((frame) => frame.returnAddress)].join());
      expect(events.filter((event) => event.tid === tid).map(({ callchain }) => callchain.join())).toEqual(chains);
    }
  });
  await fc.assert(property, { numRuns });
  expect([...ran], "green threads and migrations").toEqual(expect.arrayContaining(["pick", "thread"]));
});

test("there is a call for each function that the model enters, and no other", async () => {
  const property = fc.asyncProperty(timed, async (scenario) => {
    const recording = recordScenario(scenario);
    const told = await callEventsOf(recording);
    for (const { tid, steps, process } of recording.threads.filter((thread) => !thread.process.forkedAt)) {
      const code = recording.codes[Number(process.name.at(-1))];
      const names = new Map(code.functions.map(({ address, name }) => [address, name]));
      const entering = steps.filter(({ kind, taken, ip, next }) => taken && next !== ip && kind !== "syscall");
      const entries = entering.flatMap(({ next }) => names.get(next) ?? []).filter((name) => name !== "restorer");
      const entered = told.filter((step) => step.tid === tid && step.kind === CallEvent.Enter).map(({ name }) => name);
      expect(entered).toEqual([names.get(steps[0].ip), ...entries]);
    }
  });
  await fc.assert(property, { numRuns });
});

test("also with gaps, calls nest and end once, time never falls, and self times add up", async () => {
  const property = fc.asyncProperty(withGaps, async (scenario) => {
    const recording = recordScenario(scenario);
    const told = await callEventsOf(recording);
    const calls = await using(recording, (opened) => all(opened.calls({ jobs: 1 })));
    expect(calls.length).toBe(told.filter(({ kind }) => kind === CallEvent.Enter).length);
    expect(calls.filter(({ duration, self, untraced }) => !(duration >= 0 && self >= 0 && untraced >= 0))).toEqual([]);
    expect(calls.reduce((sum, { self }) => sum + self, 0)).toBe(replay(told));
  });
  await fc.assert(property, { numRuns });
});

test("call events and call chains are the same in windows of any size", async () => {
  const property = fc.asyncProperty(withGaps, fc.constantFrom(16, 300), async (scenario, windowBytes) => {
    const recording = recordScenario(scenario);
    expect(await callEventsOf(recording, { windowBytes })).toEqual(await callEventsOf(recording));
    const itrace = "i23ig8";
    expect(await textOf(recording, { itrace, windowBytes })).toBe(await textOf(recording, { itrace }));
  });
  await fc.assert(property, { numRuns: numRuns / 2 });
});

test("workers give the same call events as the calling thread", async () => {
  // The calls have every entry and exit, and their ids count all call events. A timeline has gaps, pauses and switches.
  const read = (recorded, options) =>
    using(recorded, async (recording) => ({
      calls: await all(recording.calls(options)),
      timeline: await outputOf(exportCalls, recording, { ...options, format: "perfetto" }),
    }));
  for (const scenario of fc.sample(withGaps, 2)) {
    const recorded = recordScenario(scenario);
    const inWorkers = await read(recorded, { jobs: 3, windowBytes: 64 });
    expect(inWorkers).toEqual(await read(recorded, { jobs: 1, windowBytes: 64 }));
    expect(inWorkers.calls).toEqual((await read(recorded, { jobs: 1 })).calls);
  }
});

/** Checks that call events nest on each stack, and that each thread's are in order. Returns the time that was traced. */
function replay(callEvents) {
  const stacks = new Map();
  const threads = new Map();
  let traced = 0;
  for (const event of callEvents) {
    const { kind, name, operand, time, instructions, tid } = event;
    const thread = threads.get(tid) ?? { stack: `own ${tid}`, isPaused: false, previous: event };
    expect(time >= thread.previous.time && instructions >= thread.previous.instructions).toBe(true);
    if (!thread.isPaused) traced += time - thread.previous.time;
    if (kind === CallEvent.Enter) stacks.set(thread.stack, [...(stacks.get(thread.stack) ?? []), name]);
    else if (kind === CallEvent.Exit) expect(stacks.get(thread.stack).pop()).toBe(name);
    else if (kind === CallEvent.Pause || kind === CallEvent.Resume) thread.isPaused = kind === CallEvent.Pause;
    else if (kind === CallEvent.Switch) {
      const stack = operand === 0 ? `own ${tid}` : operand;
      expect([...threads.values()].filter((other) => other !== thread && other.stack === stack)).toEqual([]);
      thread.stack = stack;
    }
    threads.set(tid, { ...thread, previous: event });
  }
  return traced;
}
