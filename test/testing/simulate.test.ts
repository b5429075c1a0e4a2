import fc from "fast-check";
import { expect, test } from "vitest";
import { scenarios, simulate } from "../../src/testing/index.js";
import { eventsOf } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";

test("a program that is written by hand gives its branches and its calls", () => {
  const { branches, calls } = simulate("main: call f; syscall   f: jmp g   g: ret");
  expect(branches).toEqual([
    { tid: 1000, kind: "begin", ip: 0n, addr: 0x401000n },
    { tid: 1000, kind: "call", ip: 0x401000n, addr: 0x401007n },
    { tid: 1000, kind: "jmp", ip: 0x401007n, addr: 0x40100cn },
    { tid: 1000, kind: "return", ip: 0x40100cn, addr: 0x401005n },
    { tid: 1000, kind: "syscall", ip: 0x401005n, addr: 0n },
  ]);
  const fromMain = { tid: 1000, depth: 1, callSite: 0x401000n, returnAddress: 0x401005n };
  expect(calls).toEqual([
    { ...fromMain, function: "f", ending: "tail-call" },
    { ...fromMain, function: "g", ending: "returned" },
    { tid: 1000, function: "main", depth: 0, ending: "open", callSite: 0n, returnAddress: 0n },
  ]);
});

test("what it writes to a folder holds the same branches", async () => {
  const simulation = simulate(fc.sample(scenarios(), { seed: 3, numRuns: 1 })[0]);
  const events = await eventsOf(simulation.writeTo(`${temporaryFolder()}/new`), { itrace: "be" });
  expect(events.length).toBeGreaterThan(10);
  expect(events.map(({ ip, addr }) => [ip, addr])).toEqual(simulation.branches.map(({ ip, addr }) => [ip, addr]));
});

const hasKind = (kind) => (scenario) =>
  JSON.stringify(scenario.processes.map((it) => it.program)).includes(`"${kind}"`);
const hasEnding = (ending) => (_, truth) => truth.calls.some((call) => call.ending === ending);

test.each([
  ["threads", (_, { branches }) => new Set(branches.map(({ tid }) => tid)).size > 1],
  ["recursion", (_, { calls }) => calls.some(({ depth }) => depth > 64)],
  ["tailCalls", hasEnding("tail-call")],
  ["exceptions", hasEnding("unwound")],
  ["signals", (_, { calls }) => calls.some((call) => call.function === "handler")],
  ["switchedStacks", hasKind("fiber")],
  ["zeroLengthCalls", hasKind("zero-length-call")],
  ["gaps", (_, { branches }) => branches.some(({ lost }) => lost)],
  ["encodings", ({ machine }) => machine.encoding?.deferredTips],
])("scenarios have %s only when that is turned on", (option, has) => {
  const occurs = (options) =>
    fc
      .sample(scenarios({ instructions: 500, ...options }), { seed: 1, numRuns: 25 })
      .some((it) => has(it, simulate(it)));
  expect([occurs({}), occurs({ [option]: true })]).toEqual([false, true]);
});

test("a failure shrinks to one thread, one function and a statement or two", () => {
  const everything = scenarios({
    threads: true,
    recursion: true,
    tailCalls: true,
    exceptions: true,
    instructions: 300,
  });
  const hasNoTailCall = fc.property(everything, (scenario) => !hasEnding("tail-call")(scenario, simulate(scenario)));
  const [{ processes }] = fc.check(hasNoTailCall, { seed: 1 }).counterexample;
  expect(processes).toMatchObject([{ program: { functions: [[{}]] }, threads: [{ seed: 0 }] }]);
  expect(JSON.stringify(processes).match(/"kind"/g).length).toBeLessThan(3);
});

test.each([
  ["main: frob", 'cannot assemble "frob"'],
  ["main: call f", 'unknown label "f"'],
  ["main: ret", "the instruction at main returns, and no call is open"],
  ["main: jmp *", "the instruction at main needs the labels that it may go to"],
  ["main: nop", "the program runs on to 0x401001, where it has no instruction"],
  [{ program: "main: syscall" }, "bad scenario"],
])("%j is wrong usage", (given, message) => {
  expect(() => simulate(given)).toThrow(
    expect.objectContaining({ code: "USAGE", message: expect.stringContaining(message) }),
  );
});
