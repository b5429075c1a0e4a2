import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { describeRecording } from "../../src/library/info.js";
import { cpuOf } from "../../src/scan/cpuid.js";
import { ByteWriter } from "../../src/testing/encode/byte-writer.js";
import { SAMPLE } from "../../src/testing/encode/perf-attrs.js";
import { decoded } from "../machine/decoded.js";
import { recordFlow } from "../support/record-flow.js";
import { schedSwitch, WITH_SCHED_SWITCH } from "../support/sched-switch.js";

const CODE = "main: jmp *   a: jmp *   b: jmp *   c: jmp *";
const AUX = 1 << 20;
const withThreads = ({ rows }) => rows.map(({ tid, text }) => `${tid} ${text}`);

/** Changes a word of the AUXTRACE_INFO record, whose first words are the PMU's type and the clock's shift. */
function setInfoWord({ path }, index, value) {
  const bytes = readFileSync(path);
  const words =
    bytes.indexOf(new ByteWriter().u32(1, 0).u64(8).bytes, bytes.indexOf(Buffer.from([70, 0, 0, 0, 0, 0]))) + 8;
  bytes.writeBigUInt64LE(BigInt(value), words + 8 * index);
  writeFileSync(path, bytes);
}

describe("aux-sample", () => {
  function record(timed, samples) {
    const sampleType = SAMPLE.identifier | SAMPLE.ip | SAMPLE.tid | (timed ? SAMPLE.time : 0) | AUX;
    return recordFlow({
      code: CODE,
      cpus: 1,
      timed,
      attrs: [{ name: "cycles", sampleType }],
      records(file, { packets }) {
        file.fork({ pid: 1000, tid: 1001 });
        for (const { trace, ...origin } of samples(packets)) {
          const { bytes } = trace.align(8);
          file.sample("cycles", { ip: 0n, ...origin, rest: new ByteWriter().u64(bytes.length).raw(bytes).bytes });
        }
      },
    });
  }

  test("what two samples both hold is decoded once", async () => {
    const recording = record(true, (packets) => [
      { time: 20, trace: packets().psb("main", { tsc: 10 }).tip("a") },
      { time: 30, trace: packets().psb("main", { tsc: 10 }).tip("a").tip("b") },
      { time: 50, trace: packets().tnt("TN").psb("c", { tsc: 40 }).tip("a") },
    ]);
    expect((await decoded(recording)).flow).toEqual(["main→a", "a→b", "c→a"]);
    expect((await describeRecording(recording.path)).trace).toMatchObject({
      mode: "aux-sample",
      queues: [{ gaps: 1 }],
    });
  });

  test("without times, each piece belongs to its sample's thread", async () => {
    const recording = record(false, (packets) => [
      { tid: 1001, trace: packets().psb("main").tip("a") },
      { tid: 1000, trace: packets().psb("b").tip("c") },
    ]);
    expect(withThreads(await decoded(recording))).toEqual(["1001 main→a", "1000 b→c"]);
  });
});

test("the sched_switch tracepoint says who runs, where there are no switch records", async () => {
  const recording = recordFlow({
    code: CODE,
    cpus: 1,
    ...WITH_SCHED_SWITCH,
    packets: (p) => p.psb("main", { tsc: 10 }).tip("a").pgd().psb(undefined, { tsc: 30 }).pge("b").tip("c").pgd(),
    records: (file) => schedSwitch(file.fork({ tid: 1001 }), { time: 20 }, 1001),
  });
  expect(withThreads(await decoded(recording))).toEqual(["1000 main→a", "1001 b→c"]);
});

test("TIME_CONV is the clock where AUXTRACE_INFO has none", async () => {
  const recording = recordFlow({ code: CODE, cpus: 1, packets: (p) => p.psb("main", { tsc: 500 }).tip("a") });
  setInfoWord(recording, 2, 0);
  expect((await decoded(recording)).rows.map(({ time }) => time)).toEqual([500n]);
});

test("what is out of scope is named, and the rest is decoded", async () => {
  const GUEST_KERNEL = 4;
  const recording = recordFlow({
    code: CODE,
    attrs: [{ name: "pebs", flags: ["sampleIdAll", "auxOutput"] }],
    packets: (p) => p.psb("main").tip("a"),
    records: (file) => file.sideband(1, new ByteWriter().u32(1, 1).u64(4096, 4096, 0).text("/guest"), {}, GUEST_KERNEL),
  });
  const { flow, notices } = await decoded(recording);
  expect(flow).toEqual(["main→a"]);
  expect(notices).toEqual([expect.stringContaining("virtual machine"), expect.stringContaining("PEBS")]);
  setInfoWord(recording, -1, 2);
  expect((await decoded(recording)).notices).toEqual([expect.stringContaining("its trace is Intel BTS")]);
});

test("only Intel's processors have a CPUID, and one that is given must be well formed", async () => {
  expect(["GenuineIntel,6,94,3", "6/0x5e/3"].map(cpuOf)).toEqual(Array(2).fill({ family: 6, model: 94, stepping: 3 }));
  expect(["AuthenticAMD,25,1,1", "none", undefined].map(cpuOf)).toEqual(Array(3).fill(undefined));
  await expect(decoded(recordFlow({ code: CODE }), { cpuid: "skylake" })).rejects.toMatchObject({ code: "USAGE" });
});

test("a description has the mode, the gaps, the threads, and each binary's state", async () => {
  const { path, symfs } = recordFlow({
    code: CODE,
    cpus: 2,
    filter: "filter 0x1000/0x10@/bin/demo",
    records(file, { packets, image }) {
      file.mmap2({ ...image, start: 0x600000n, buildId: "11".repeat(20) }, { withBuildId: true });
      file.mmap2({ path: "/lib/gone.so", start: 0x700000n, size: 4096 });
      file.trace(packets().psb("main", { tsc: 10 }).align(8).bytes, { time: 20, truncated: true });
      file.trace(packets().psb("main", { tsc: 30 }).align(8).bytes, { time: 2_000_000_001 });
    },
  });
  const info = await describeRecording(path, { symfs });
  expect(JSON.parse(JSON.stringify(info))).toEqual(info);
  expect(info).toMatchObject({
    time: { start: "0.000000001", end: "2.000000001" },
    trace: { mode: "full", scope: "per-cpu", levels: ["user"], filter: "filter 0x1000/0x10@/bin/demo" },
    threads: [{ pid: 1000, tid: 1000, name: "demo" }],
  });
  expect(info.trace).toMatchObject({ clock: { tscHz: 1e9, mtcPeriod: 3 }, queues: [{ cpu: 0, gaps: 1 }] });
  const states = info.binaries.map(({ path, status }) => `${path} ${status}`).sort();
  expect(states).toEqual(["/bin/demo found", "/bin/demo mismatch", "/lib/gone.so missing"]);
});
