// The pairing of calls and returns, checked against `itrace/testing`: random programs, threads, processors and
// encodings, of which the model knows every branch and every call.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openRecording } from "../../src/index.js";
import { scenarios, simulate } from "../../src/testing/index.js";
import { kindOf } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { all } from "../support/itrace.js";
import { HARD_STACKS, ORDINARY } from "../support/scenarios.js";

const windowSizes = fc.constantFrom(undefined, 16, 300);
const ordinary = scenarios({ ...ORDINARY, instructions: 400 });
const hard = scenarios({ ...ORDINARY, ...HARD_STACKS, instructions: 400 });

/** Calls `check` with what `read` finds in each of many recordings, and with its truth. */
function invariant(name: string, someScenarios, read, check) {
  test(name, async () => {
    let returns = 0;
    const property = fc.asyncProperty(someScenarios, windowSizes, async (scenario, windowBytes) => {
      const truth = simulate(scenario);
      const recording = await openRecording(truth.data, truth.options);
      check(await read(recording, { jobs: 1, windowBytes }).finally(() => recording.close()), truth);
      returns += truth.branches.filter(({ kind }) => kind === "return").length;
    });
    await fc.assert(property, fuzzRuns(30));
    expect(returns, "returns that the model ran").toBeGreaterThan(100);
  });
}

const isCallOrReturn = (kind: string) => kind === "call" || kind === "return";
/** Keeps the order within each thread. */
const byThread = (items) => items.toSorted((a, b) => a.tid - b.tid);

describe("the samples of --itrace=cr", () => {
  const samples = async (recording, options) =>
    byThread(await all(recording.events({ ...options, itrace: "cr" })))
      .filter((event) => isCallOrReturn(kindOf(event)))
      .map((event) => ({ ...event, entersFunction: event.locate(event.addr).offset === 0 }));

  /** Pairs samples as a user would, with a stack for each thread. A call to the next instruction never returns. */
  function pair(samples) {
    const [stacks, closed] = [new Map(), []];
    for (const { tid, event, ip, addr, entersFunction } of samples) {
      const open = stacks.get(tid) ?? stacks.set(tid, []).get(tid);
      if (event === "return") closed.push({ ...open.pop(), returnAddress: addr });
      else if (entersFunction) open.push({ tid, callSite: ip });
    }
    return { closed, open: [...stacks.values()].flatMap((open) => open.reverse()) };
  }

  invariant(
    "every call and return is there, in order, and no other",
    fc.oneof(ordinary, hard),
    samples,
    (found, truth) => {
      const ran = byThread(truth.branches).filter(({ kind }) => isCallOrReturn(kind));
      expect(found.map(({ tid, event, ip, addr }) => [tid, event, ip, addr])).toEqual(
        ran.map(({ tid, kind, ip, addr }) => [tid, kind === "return" ? "return" : "branches", ip, addr]),
      );
    },
  );

  invariant("each return closes its own call", ordinary, samples, (found, { calls }) => {
    const returned = calls.filter(({ ending }) => ending === "returned");
    expect(pair(found).closed).toEqual(
      returned.map(({ tid, callSite, returnAddress }) => ({ tid, callSite, returnAddress })),
    );
  });

  invariant("what stays open is what the model left open", ordinary, samples, (found, { calls }) => {
    const open = calls.filter(({ ending, depth }) => ending === "open" && depth > 0);
    expect(pair(found).open).toEqual(open.map(({ tid, callSite }) => ({ tid, callSite })));
  });
});

describe("the calls that the library pairs", () => {
  const calls = async (recording, options) =>
    byThread(
      (await all(recording.calls(options))).map((call) => ({
        ...call,
        tid: call.thread.tid,
        function: call.function.name,
      })),
    );
  const spell = (calls) => calls.map((call) => `${call.tid}: ${call.function} at depth ${call.depth}, ${call.ending}`);

  invariant("each ends as it did in the model, and none is a guess", ordinary, calls, (found, truth) => {
    expect(spell(found)).toEqual(spell(truth.calls));
    expect(found.filter(({ inferred, unconfirmed }) => inferred || unconfirmed)).toEqual([]);
  });

  for (const option of ["tailCalls", "exceptions", "signals", "switchedStacks"]) {
    const someScenarios = scenarios({ recursion: true, encodings: true, [option]: true, instructions: 400 });
    invariant(`also with ${option}`, someScenarios, calls, (found, truth) => {
      const [ended, open] = [true, false].map(
        (hasEnded) => (calls) => spell(calls.filter(({ ending }) => (ending !== "open") === hasEnded)),
      );
      expect(ended(found)).toEqual(ended(truth.calls));
      expect(open(found).sort()).toEqual(open(truth.calls).sort());
    });
  }

  invariant("each return ends its own call, also where stacks move between threads", hard, calls, (found, truth) => {
    const returned = (calls) => spell(byThread(calls).filter(({ ending }) => ending === "returned"));
    expect(returned(found)).toEqual(returned(truth.calls));
  });
});
