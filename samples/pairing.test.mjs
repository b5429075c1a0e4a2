// Properties of call/return pairing, as a user of the package writes them. Run: npx vitest run samples

import fc from "fast-check";
import { openRecording } from "itrace";
import { scenarios, simulate } from "itrace/testing";
import { expect, test } from "vitest";

const RUNS = { numRuns: 50, seed: 1 };

/** Decodes a simulated recording, with no files, and lists what `read` gives. */
async function decode({ data, options }, read) {
  const recording = await openRecording(data, options);
  const items = [];
  for await (const item of read(recording)) items.push(item);
  await recording.close();
  return items;
}

test("each return that ran is one sample of the event 'return'", async () => {
  const property = fc.asyncProperty(scenarios({ recursion: true, encodings: true }), async (scenario) => {
    const simulation = simulate(scenario);
    const events = await decode(simulation, (recording) => recording.events({ itrace: "cr" }));
    const ends = ({ ip, addr }) => ({ ip, addr });
    expect(events.filter(({ event }) => event === "return").map(ends)).toEqual(
      simulation.branches.filter(({ kind }) => kind === "return").map(ends),
    );
  });
  await fc.assert(property, RUNS);
});

test("each call ends as it really did, also by a tail call or an exception", async () => {
  const property = fc.asyncProperty(scenarios({ tailCalls: true, exceptions: true }), async (scenario) => {
    const simulation = simulate(scenario);
    const calls = await decode(simulation, (recording) => recording.calls());
    expect(calls.map((call) => [call.function.name, call.depth, call.ending])).toEqual(
      simulation.calls.map((call) => [call.function, call.depth, call.ending]),
    );
  });
  await fc.assert(property, RUNS);
});

test("a program that is written by hand", async () => {
  const simulation = simulate("main: call f; syscall   f: jmp g   g: ret");
  const calls = await decode(simulation, (recording) => recording.calls());
  expect(calls.map((call) => `${call.function.name} ${call.ending}`)).toEqual([
    "f tail-call",
    "g returned",
    "main open",
  ]);
});
