import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openRecording } from "../../src/index.js";
import { onBothPaths } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { all, SAMPLE_RECORDING, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { recordScenario, scenarios } from "../support/scenarios.js";

const callsOf = (recorded, options = {}) => using(recorded, (recording) => all(recording.calls(options)), options);

describe("in a program with a tail call", () => {
  const recorded = recordFlow({
    code: "main: nop; call f; syscall   f: call g; jmp h   g: ret   h: ret",
    packets: (packets) => packets.psb("main").tnt("TT").pgd(),
  });
  const briefOf = (calls) =>
    calls.map((call) => `${call.function.name} in ${calls.find(({ id }) => id === call.parent)?.function.name}`);

  test("a call has its parent", async () => {
    expect(briefOf(await callsOf(recorded))).toEqual(["g in f", "f in main", "h in main", "main in undefined"]);
  });

  test("roots, depth and minDuration choose among the calls", async () => {
    expect(briefOf(await callsOf(recorded, { roots: ["f"] }))).toEqual(["g in f", "f in undefined", "h in undefined"]);
    expect(briefOf(await callsOf(recorded, { depth: 1 }))).toEqual(["main in undefined"]);
    expect(briefOf(await callsOf(recorded, { minDuration: 2 }))).toEqual(["f in main", "main in undefined"]);
  });

  test("the summary says when a root matches nothing", async () => {
    const { value } = await using(recorded, (recording) => recording.calls({ roots: ["nope"] }).next());
    expect(value.notices).toEqual([expect.stringContaining("no call of 'nope'")]);
  });
});

test("a call has its entry address and its call site, which a tail call keeps", async () => {
  // The second round is WebAssembly's, and the call of f ends at a multiple of 2 ** 32.
  const flow = {
    code: "main: nop; .again: call f; call *; jz .again; syscall   f: call g; jmp h   g: ret   h: ret",
    base: 0x55ff_ffff_fffan,
    shared: true,
    packets: (packets) => packets.psb("main+1").tnt("TT").tip("g").tnt("TTTT").tip("g").tnt("TN").pgd(),
  };
  const found = await onBothPaths(flow, async (recorded) =>
    (await callsOf(recorded)).map(({ entry, callSite }) =>
      [entry, callSite].map((at) => at && recorded.name(at)).join(" from "),
    ),
  );
  const round = ["g from f", "f from main+1", "h from main+1", "g from main+6"];
  expect(found).toEqual([...round, ...round, " from "]);
});

test("batches hold the calls in columns, however many there are", async () => {
  const rounds = 20_000;
  const recorded = recordFlow({
    code: "main: call f; jz main; syscall   f: ret",
    packets: (packets) =>
      packets
        .psb("main")
        .tnt(`${"TT".repeat(rounds - 1)}TN`)
        .pgd(),
  });
  const ids = new Set();
  const names = [];
  await using(recorded, async (recording) => {
    for await (const batch of recording.callBatches()) {
      for (let row = 0; row < batch.length; row++) {
        ids.add(batch.id[row]);
        names.push(`${batch.functions[batch.function[row]].name} ${batch.endings[batch.ending[row]]}`);
      }
      expect(batch.at(0)).toMatchObject({ id: batch.id[0], start: batch.start[0], thread: batch.threads[0] });
      expect(() => batch.at(batch.length)).toThrow("bad index");
    }
  });
  expect(names).toEqual([...Array(rounds).fill("f returned"), "main open"]);
  expect(ids.size).toBe(rounds + 1);
});

test("calls and their ids depend neither on the cuts nor on the number of jobs", async () => {
  const recordings = scenarios({ gaps: true, hardStacks: true, instructions: 600, encoding: { psbBytes: 8 } });
  const property = fc.asyncProperty(recordings, async (scenario) => {
    const recorded = recordScenario(scenario);
    const whole = await callsOf(recorded, { jobs: 1 });
    expect(new Set(whole.map(({ id }) => id)).size).toBe(whole.length);
    expect(await callsOf(recorded, { jobs: 2, windowBytes: 100 })).toEqual(whole);
  });
  await fc.assert(property, fuzzRuns(4));
});

test("a recording is closed when it is disposed of", async () => {
  const recording = await openRecording(SAMPLE_RECORDING.path);
  await recording[Symbol.asyncDispose]();
  await expect(recording.calls().next()).rejects.toMatchObject({ code: "CLOSED" });
});
