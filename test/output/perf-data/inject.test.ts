import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble } from "../../../src/testing/encode/assembler.js";
import { ByteWriter } from "../../../src/testing/encode/byte-writer.js";
import { elfImage, installImage } from "../../../src/testing/encode/elf-writer.js";
import { Packets } from "../../../src/testing/encode/packets.js";
import { RECORD } from "../../../src/testing/encode/perf-data-writer.js";
import { generateRecording } from "../../bench/generate.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { eventsOf, injectedOf, linesOf, type Recorded, SAMPLE_RECORDING, textOf, using } from "../../support/itrace.js";
import { hasPerf, perf } from "../../support/perf.js";
import { type Flow, recordFlow } from "../../support/record-flow.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const AUXTRACE_ERROR = 72;
const shown = { fields: "+flags", nanoseconds: true };

async function inject(recording: Recorded, options = {}, mode = "file") {
  const path = join(temporaryFolder(), "injected.data");
  if (mode === "pipe") writeFileSync(path, await injectedOf(recording, options));
  else await using(recording, (opened) => opened.inject(path, { jobs: 1, ...options }));
  return { ...recording, path };
}

function recordTypes(path: string) {
  const bytes = readFileSync(path);
  const [start, size] = [40, 48].map((at) => Number(bytes.readBigUInt64LE(at)));
  const types: number[] = [];
  for (let at = start; at < start + size; at += bytes.readUInt16LE(at + 6)) types.push(bytes.readUInt32LE(at));
  return types;
}

const flow: Flow = {
  code: "main: call f; done: syscall   f: ret",
  cpus: 1,
  packets: (p) => p.psb(undefined, { tsc: 100 }).pge("main").tsc(300).tnt("T").pgd(),
};

describe.each(["file", "pipe"])("in %s mode", (mode) => {
  test("an injected recording prints the lines of the original, flags included", async () => {
    const letters = fc.constantFrom("cre", "be", "r", "ei7ig4l3", "cri50ns");
    const property = fc.asyncProperty(
      scenarios({ gaps: true, instructions: 400 }),
      letters,
      async (scenario, itrace) => {
        const recording = recordScenario(scenario);
        const injected = await inject(recording, { itrace }, mode);
        expect(await textOf(injected, shown)).toBe(await textOf(recording, { itrace, ...shown }));
      },
    );
    await fc.assert(property, fuzzRuns(15));
  });

  test("the flags of a transaction survive", async () => {
    const recording = recordFlow({
      ...flow,
      packets: (p) => p.psb("main", { tsc: 100 }).tsx("begin").fup("main").tsx("abort").fup("f").tip("done").pgd(),
    });
    const flagsOf = async (source) => (await eventsOf(source, { itrace: "b" })).map(({ flags }) => flags);
    expect(await flagsOf(await inject(recording, { itrace: "b" }, mode))).toEqual(await flagsOf(recording));
  });

  test("ordinary samples stay, in their place", async () => {
    const recording = recordFlow({
      ...flow,
      attrs: [{ name: "cycles" }],
      records: (file) => file.sample("cycles", { ip: 0x401000n, time: 200, period: 7 }),
    });
    const events = await eventsOf(await inject(recording, {}, mode));
    expect(events.map(({ event }) => event)).toEqual(["branches", "branches", "cycles", "return", "branches"]);
  });

  test.skipIf(!hasPerf)("stock perf lists, prints and reports `return` by name", async () => {
    const { path, symfs } = await inject(SAMPLE_RECORDING, { itrace: "cr" }, mode);
    const returns = (await eventsOf(SAMPLE_RECORDING)).filter(({ event }) => event === "return").length;
    if (mode === "file") expect(perf(["evlist", "-i", path])).toMatch(/^return\b/m);
    expect(perf(["script", "-i", path, "--symfs", symfs, "-F", "event"]).match(/\breturn\b/g)).toHaveLength(returns);
    expect(perf(["report", "-i", path, "--symfs", symfs, "--stdio"])).toMatch(/of event 'return[\s\S]*fibonacci/);
  });
});

test("the trace is gone, the sideband stays, and rounds are marked", async () => {
  const recording = generateRecording(temporaryFolder(), { bytes: 200_000, cpus: 2 });
  const types = recordTypes((await inject(recording, { itrace: "b" })).path);
  const count = (type: number) => types.filter((other) => other === type).length;
  expect([RECORD.auxtrace, RECORD.comm, RECORD.mmap2, RECORD.fork, RECORD.exit].map(count)).toEqual([0, 1, 1, 1, 2]);
  expect(count(RECORD.sample)).toBeGreaterThan(100_000);
  expect(count(RECORD.sample) / count(RECORD.finishedRound)).toBeLessThan(50_000);
});

test.each([64, 72, 96, 112, 136, 256])(
  "attrs of %i bytes are read, and written no larger than they need",
  async (attrSize) => {
    const recording = recordFlow({ ...flow, attrSize });
    const injected = await inject(recording);
    expect(await textOf(injected, shown)).toBe(await textOf(recordFlow(flow), shown));
    const IDS_SECTION = 16;
    expect(Number(readFileSync(injected.path).readBigUInt64LE(16)) - IDS_SECTION).toBeLessThanOrEqual(112);
  },
);

test("a single event, whose records have no ids, gains them", async ({ skip }) => {
  const recording = recordFlow({
    ...flow,
    singleEvent: true,
    records: (file) => file.comm("renamed", { time: 200 }),
  });
  const injected = await inject(recording);
  const rows = (await eventsOf(injected)).map(({ comm, event }) => `${comm} ${event}`);
  expect(rows).toEqual(["demo branches", "demo branches", "renamed return", "renamed branches"]);
  skip(!hasPerf, "the rest needs perf");
  expect(perf(["script", "-i", injected.path, "-F", "comm,event"])).toMatch(/renamed +return/);
});

test.each([0, 1, 2])("an AUXTRACE_ERROR record of version %i is an event, and is passed on", async (version) => {
  const body = new ByteWriter().u32(1, 6, 0, 1000, 1001, version).u64(0xffff_ffff_8100_0001n);
  if (version >= 1) body.u64(1_000_000_007);
  body.text("Out of step", version === 2 ? 64 : 8);
  if (version === 2) body.u32(0, 0);
  const recording = recordFlow({
    code: flow.code,
    cpus: 1,
    records: (file) => file.record(AUXTRACE_ERROR, body.bytes),
  });
  const [time, seconds] = version === 0 ? [0n, "0"] : [1_000_000_007n, "1.000000007"];
  for (const source of [recording, await inject(recording)]) {
    const error = { type: 1, code: 6, message: "Out of step" };
    expect(await eventsOf(source)).toMatchObject([{ event: "error", cpu: 0, pid: 1000, tid: 1001, time, error }]);
    expect(linesOf(await textOf(source))).toEqual([
      ` instruction trace error type 1 time ${seconds} cpu 0 pid 1000 tid 1001 ip 0xffffffff81000001 code 6: Out of step`,
    ]);
  }
});

test("samples by time are those of the text, in a recording of many windows", async () => {
  const recording = generateRecording(temporaryFolder(), { bytes: 1_500_000, cpus: 2, threads: 3, switches: 8000 });
  const injected = await inject(recording, { itrace: "i1us" });
  expect(await textOf(injected, shown)).toBe(await textOf(recording, { itrace: "i1us", ...shown }));
});

test("without times, a place that held two files has no name in the injected file either", async () => {
  const original = recordFlow({
    code: "main: syscall",
    packets: (p) => p.psb().pge("main").pgd(),
    records(file, { symfs }) {
      const other = elfImage("/bin/other", assemble("start: syscall"));
      installImage(symfs, other);
      file.mmap2(other).trace(new Packets().pge(0x401000n).pgd().bytes);
    },
  });
  const path = join(original.folder, "injected.data");
  await using(original, (recording) => recording.inject(path));
  const text = await textOf(original);
  expect(text).toContain("401000 [unknown] (/bin/other)");
  expect(await textOf({ ...original, path })).toBe(text);
});
