// The pairing of calls and returns, checked against the model: random programs, threads, processors and encodings, of
// which the interpreter knows every instruction that ran and the stack at each.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { kindOf } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { all, eventsOf, using } from "../support/itrace.js";
import { scenarios } from "../support/model/arbitraries.js";
import { callStack, type Step } from "../support/model/interpreter.js";
import { recordScenario } from "../support/model/scenario.js";

const windowSizes = fc.constantFrom(undefined, 16, 300);

/** Calls `check` for each thread of many recordings, with what `read` found of that thread and with its truth. */
function invariant(name: string, someScenarios, read, check) {
  test(name, async () => {
    let returns = 0;
    const property = fc.asyncProperty(someScenarios, windowSizes, async (scenario, windowBytes) => {
      const recording = recordScenario(scenario);
      const found = await read(recording, windowBytes);
      for (const { tid, steps, process } of recording.threads) {
        const code = recording.codes[Number(process.name.at(-1))];
        const own = found.filter((item) => (item.thread ?? item).tid === tid);
        check(own, { steps, code });
        returns += steps.filter(({ kind }) => kind === "return").length;
      }
    });
    await fc.assert(property, fuzzRuns(20));
    expect(returns, "returns that the model ran").toBeGreaterThan(100);
  });
}

const isCallOrReturn = (kind: string) => kind === "call" || kind === "return";
/** The model's stack when the thread ends, outermost call first. */
const leftOpen = (steps: Step[]) => callStack(steps.at(-1)).reverse();

describe("the samples of --itrace=cr", () => {
  const ordinary = scenarios({ instructions: 400 });
  const samples = async (recording, windowBytes) =>
    (await eventsOf(recording, { itrace: "cr", windowBytes })).filter((event) => isCallOrReturn(kindOf(event)));

  /** Pairs samples as a user would, with one stack. A direct call to the next instruction only reads its address. */
  function pair(samples, code) {
    const instructions = new Map(code.instructions.map((instruction) => [instruction.address, instruction]));
    const [open, pairs] = [[], []];
    for (const sample of samples) {
      const { size, target } = instructions.get(sample.ip);
      const returnAddress = sample.ip + BigInt(size);
      if (sample.event === "return") pairs.push({ ...open.pop(), returnedTo: sample.addr });
      else if (target !== returnAddress) open.push({ callSite: sample.ip, returnAddress });
    }
    return { open, pairs };
  }

  const anyProgram = fc.oneof(ordinary, scenarios({ instructions: 400, hardStacks: true, encoding: { tsc: true } }));
  invariant("every call and return is there, in order, and no other", anyProgram, samples, (samples, { steps }) => {
    const ran = steps.filter(({ kind }) => isCallOrReturn(kind));
    expect(samples.map(({ event, ip, addr }) => [event, ip, addr])).toEqual(
      ran.map(({ kind, ip, next }) => [kind === "return" ? "return" : "branches", ip, next]),
    );
  });

  invariant("each return closes its own call", ordinary, samples, (samples, { steps, code }) => {
    const closed = steps.filter(({ kind }) => kind === "return").map(({ stack }) => stack);
    expect(pair(samples, code).pairs).toEqual(
      closed.map(({ callSite, returnAddress }) => ({ callSite, returnAddress, returnedTo: returnAddress })),
    );
  });

  invariant("what stays open is what the model left open", ordinary, samples, (samples, { steps, code }) => {
    const callSites = (calls) => calls.map(({ callSite }) => callSite);
    expect(callSites(pair(samples, code).open)).toEqual(callSites(leftOpen(steps)));
  });
});

describe("the calls that the library pairs", () => {
  const ordinary = scenarios({ instructions: 400 });
  const calls = (recording, windowBytes) => using(recording, (opened) => all(opened.calls({ jobs: 1, windowBytes })));
  const spell = (calls) => calls.map((call) => `${call.function.name} at depth ${call.depth}`);
  const spellFrames = (frames, code) => frames.map(({ entry, depth }) => `${code.name(entry)} at depth ${depth}`);

  invariant("each return ends its own call", ordinary, calls, (calls, { steps, code }) => {
    const closed = steps.filter(({ kind }) => kind === "return").map(({ stack }) => stack);
    expect(spell(calls.filter(({ ending }) => ending === "returned"))).toEqual(spellFrames(closed, code));
  });

  invariant("the others are those that the model left open", ordinary, calls, (calls, { steps, code }) => {
    const others = calls.filter(({ ending }) => ending !== "returned").reverse();
    expect(spell(others)).toEqual(["main at depth 0", ...spellFrames(leftOpen(steps), code)]);
    expect(others.filter(({ ending, inferred }) => ending !== "open" || inferred)).toEqual([]);
  });
});
