import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { FastRun } from "../../../decoder/flow/fast-run.js";
import { decodeFlow, withoutWebAssembly } from "../../support/flow-notation.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { all, COMMAND, injectedOf, input, type Recorded, textOf, using } from "../../support/itrace.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";
import { recordProgram } from "../../support/script.js";

const { numRuns } = fuzzRuns(25);
const letters = fc.constantFrom("cre", "be", "bepx", "ei7ig4l4", "bei200ns", "beZ", "cri1i", "ei3usg");
const runs = vi.spyOn(FastRun.prototype, "run");

const outputsOf = (recording: Recorded, itrace: string) => async () => [
  await textOf(recording, { itrace, fields: "+flags", nanoseconds: true }).catch(String),
  await injectedOf(recording, { itrace }).then((bytes) => bytes.toString("hex"), String),
];

async function expectSameWithout(text: () => Promise<unknown>) {
  const fast = await text();
  const wasUsed = runs.mock.calls.length > 0;
  runs.mockClear();
  expect(await withoutWebAssembly(text)).toEqual(fast);
  expect(runs).not.toHaveBeenCalled();
  return wasUsed;
}

/** Overwrites bytes of the trace that lies in a recording, at fractions of its length. */
function mutate(path: string, sound: Buffer, edits: [number, number][]) {
  const psb = Buffer.alloc(16, "0282", "hex");
  const [first, last] = [sound.indexOf(psb), sound.lastIndexOf(psb)];
  const bytes = Buffer.from(sound);
  for (const [place, byte] of edits) bytes[first + Math.floor((place / 10_000) * (last - first))] = byte;
  writeFileSync(path, bytes);
}

const edits = fc.array(fc.tuple(fc.noBias(fc.nat(10_000)), fc.noBias(fc.nat(255))), { minLength: 1, maxLength: 30 });

test("generated traces decode the same without WebAssembly", async () => {
  let used = 0;
  const property = fc.asyncProperty(
    scenarios({ splitPackets: true, gaps: true }),
    letters,
    async (scenario, itrace) => {
      if (await expectSameWithout(outputsOf(recordScenario(scenario), itrace))) used++;
    },
  );
  await fc.assert(property, { numRuns });
  expect(used).toBeGreaterThan(numRuns / 2);
});

test.each([false, true])("so do mutated ones (CYC packets: %s)", async (cyc) => {
  const recording = recordProgram({ encoding: { cyc, psbBytes: 128 } }, 1500);
  const sound = readFileSync(recording.path);
  const property = fc.asyncProperty(edits, letters, async (changes, itrace) => {
    mutate(recording.path, sound, changes);
    await expectSameWithout(outputsOf(recording, itrace));
  });
  await fc.assert(property, { numRuns });
});

test("so do the calls of programs with hard stacks", async () => {
  const property = fc.asyncProperty(scenarios({ hardStacks: true, gaps: true }), async (scenario) => {
    const recording = recordScenario(scenario);
    await expectSameWithout(() => using(recording, (opened) => all(opened.calls({ jobs: 1 }))));
  });
  await fc.assert(property, { numRuns });
});

test.each(["ip,addr", "ip,addr,sym", "ip,addr,dso", "-dso", "-symoff", "-addr", "-ip", "-period,-event"])(
  "addresses are formatted the same with the fields %s",
  async (fields) => {
    const recording = recordProgram();
    expect(await expectSameWithout(() => textOf(recording, { itrace: "b", fields }))).toBe(true);
  },
);

test("a block is finished in its own code when the mappings change between two branches", async () => {
  const flow = await decodeFlow({
    cpus: 1,
    code: "main: nop; jz done; nop; done: syscall",
    packets: (p) => p.psb("main", { tsc: 10, cbr: 20 }).tsc(30).cbr(21).tnt("T").pad(16),
    records(file, { image }) {
      file.mmap2({ path: "//anon", start: image.start, size: image.size }, { time: 20 });
    },
  });
  expect(flow).toBe("jcc main+1→done");
});

test("the command prints the same where Node has no WebAssembly", () => {
  const recording = recordProgram({ encoding: { cyc: true, psbBytes: 128 } });
  mutate(recording.path, readFileSync(recording.path), fc.sample(edits, 1)[0]);
  const [fast, slow] = [[], ["--jitless"]].map((flags) =>
    spawnSync(process.execPath, [...flags, COMMAND, ...input(recording), "--itrace=be"], {
      encoding: "utf8",
    }),
  );
  expect(fast.stdout).not.toBe("");
  expect([slow.status, slow.stdout]).toEqual([fast.status, fast.stdout]);
});
