import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BranchFlags } from "../../src/index.js";
import { callStack } from "../../src/testing/model/interpreter.js";
import { decodeFlow, kindOf, spell } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { eventsOf } from "../support/itrace.js";
import { type Flow, recordFlow } from "../support/record-flow.js";
import { recordScenario, scenarios } from "../support/scenarios.js";

const { numRuns } = fuzzRuns(15);
const small = (limits = {}) => scenarios({ instructions: 400, ...limits });
const windowSizes = fc.constantFrom(undefined, 16, 300);

const everyKind: Flow = {
  code: "main: call f; a: jz b; nop; b: syscall; c: int3; done: syscall   f: ret   k: sysret   h: iret",
  packets: (p) => p.psb().pge("main").tnt("TT").tip("k").tip("c").tip("h").tip("done").pgd(),
};

describe("the return event", () => {
  test.each([
    [{ itrace: "cr" }, "begin call return* syscall sysret* int iret* syscall"],
    [{}, "begin call return* syscall sysret* int iret* syscall"],
    [{ itrace: "c" }, "call syscall int syscall"],
    [{ itrace: "r" }, "begin return* sysret* iret*"],
    [{ itrace: "b" }, "begin call return jcc syscall sysret int iret syscall"],
    [{ itrace: "b", returnEvent: true }, "begin call return* jcc syscall sysret* int iret* syscall"],
    [{ itrace: "cr", returnEvent: false }, "begin call return syscall sysret int iret syscall"],
  ])("%j gives %s", async (options, expected) => {
    const events = await eventsOf(recordFlow(everyKind), options);
    const marks = { branches: "", return: "*" };
    expect(events.map((event) => kindOf(event) + marks[event.event]).join(" ")).toBe(expected);
  });

  test("it and `branches` partition the single event, and each event has an id of its own", async () => {
    const property = fc.asyncProperty(small(), fc.constantFrom("cr", "r", "b"), async (scenario, letters) => {
      const recording = recordScenario(scenario);
      const split = await eventsOf(recording, { itrace: `${letters}i5i`, returnEvent: true });
      const single = await eventsOf(recording, { itrace: `${letters}i5i`, returnEvent: false });
      const row = (name, { tid, time, ip, addr, flags }) => `${name} ${tid} ${time} ${ip} ${addr} ${flags}`;
      const nameOf = ({ event, flags }) => (event === "branches" && flags & BranchFlags.return ? "return" : event);
      expect(split.map((event) => row(event.event, event))).toEqual(single.map((event) => row(nameOf(event), event)));
      const distinct = (key) => new Set(split.map(key)).size;
      expect(distinct(({ id }) => id)).toBe(distinct(({ event }) => event));
      expect(distinct(({ id, event }) => `${id} ${event}`)).toBe(distinct(({ event }) => event));
    });
    await fc.assert(property, { numRuns });
  });
});

describe("instructions", () => {
  const loop: Flow = {
    code: "main: nop; a: nop 3; b: jz main; done: syscall",
    packets: (p) => p.psb("main").tnt("TN").pgd(),
  };

  test.each([
    ["i1i", "main a b main a b done"],
    ["i0", "main a b main a b done"],
    ["i0ns", "main a b main a b done"],
    ["i2i", "a main b"],
    ["i7i", "done"],
    ["i8i", ""],
    ["i1is5", "b done"],
    ["bs1", "end syscall done→0"],
  ])("%s gives: %s", async (itrace, expected) => {
    expect((await decodeFlow(loop, { itrace })).replaceAll(",", "")).toBe(expected);
  });

  test("a period in instructions samples every Nth that a thread ran", async () => {
    const perThread = small({ machine: { perThread: true } });
    const periods = fc.constantFrom(1, 2, 7, 100);
    const property = fc.asyncProperty(perThread, periods, windowSizes, async (scenario, period, windowBytes) => {
      const recording = recordScenario(scenario);
      const events = await eventsOf(recording, { itrace: `i${period}i`, windowBytes });
      for (const { tid, steps } of recording.threads) {
        const due = steps.filter(({ kind }) => kind !== "async").filter((_, index) => (index + 1) % period === 0);
        const own = events.filter((event) => event.tid === tid);
        expect(own.map((event) => `${event.ip} ${event.period}`)).toEqual(due.map(({ ip }) => `${ip} ${period}`));
      }
    });
    await fc.assert(property, { numRuns });
  });

  test("`s` drops the first samples and nothing else", async () => {
    const property = fc.asyncProperty(small(), fc.nat(200), windowSizes, async (scenario, skip, windowBytes) => {
      const recording = recordScenario(scenario);
      const rows = async (itrace) =>
        (await eventsOf(recording, { itrace, windowBytes })).map(({ event, tid, ip }) => `${event} ${tid} ${ip}`);
      expect(await rows(`cri9is${skip}`)).toEqual((await rows("cri9i")).slice(skip));
    });
    await fc.assert(property, { numRuns });
  });
});

describe("call chains and last branches", () => {
  test("g2 and l2 keep the innermost and the newest", async () => {
    const recording = recordFlow({
      code: "main: call f   f: nop; fc: call g; fb: nop   g: nop; gc: call h; gb: nop   h: nop; done: syscall",
      packets: (p) => p.psb("f").pgd(),
    });
    const [sample] = await eventsOf(recording, { itrace: "i5ig2l2" });
    expect(spell(sample, recording.name)).toBe("h");
    expect(sample.callchain.map(recording.name)).toEqual(["h", "gb"]);
    expect(sample.branchStack.map(({ from, to }) => [from, to].map(recording.name))).toEqual([
      ["gc", "h"],
      ["fc", "g"],
    ]);
  });

  test("they are the thread's true ones, from CPU to CPU and from window to window", async () => {
    const property = fc.asyncProperty(small(), windowSizes, async (scenario, windowBytes) => {
      const recording = recordScenario(scenario);
      const events = await eventsOf(recording, { itrace: "i1ig8l3", windowBytes });
      for (const { tid, steps, branches } of recording.threads) {
        const expected = steps.flatMap((step, index) => {
          if (step.kind === "async") return [];
          const callers = callStack(step).map(({ returnAddress }) => returnAddress);
          const past = branches.filter(({ step, kind }) => step < index || (step === index && kind === "begin"));
          return `${[step.ip, ...callers].slice(0, 8)} / ${past
            .slice(-3)
            .map(({ from, to }) => [from, to])
            .reverse()}`;
        });
        const own = events.filter((event) => event.tid === tid);
        const spelt = own.map(
          ({ callchain, branchStack }) => `${callchain} / ${branchStack.map(({ from, to }) => [from, to])}`,
        );
        expect(spelt).toEqual(expected);
      }
    });
    await fc.assert(property, { numRuns });
  });
});
