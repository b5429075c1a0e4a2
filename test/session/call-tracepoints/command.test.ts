import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { defineSyntheticEvent } from "../../../src/ftrace/event-definition.js";
import { registerEvents } from "../../../src/ftrace/register-events.js";
import { exportCalls } from "../../../src/index.js";
import { Feature } from "../../../src/perf-data/features.js";
import { SAMPLE } from "../../../src/testing/encode/perf-attrs.js";
import { captured, input, itrace, linesOf, SAMPLE_RECORDING, using } from "../../support/itrace.js";
import { hasPerf, perf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { slicesOf } from "../../views/export/perfetto-reader.js";

const { symfs } = SAMPLE_RECORDING;
// biome-ignore format: a table
const EVENTS = [
  "-e", "ftrace:function", "--filter", "ip == lookup",
  "-e", "ftrace:function", "--filter", "ip == rebuild_cache",
  "-e", "synthetic:call_latency", "--filter", 'lat > 0 && name ~ "handle*"',
];

function run(args, recorded = SAMPLE_RECORDING) {
  const result = itrace([...args, ...input(recorded)]);
  expect(result.status, result.stderr).toBe(0);
  return result;
}

function injected(args, recorded = SAMPLE_RECORDING) {
  const path = `${temporaryFolder()}/out.data`;
  run([...args, "-o", path], recorded);
  return { path, symfs: recorded.symfs };
}

/** A call and its return, and between them two recorded trace events of the idle task. */
function recordWithTracepoint() {
  const { tracingData, encoders } = registerEvents([defineSyntheticEvent("tick", "u64 count")]);
  const sampleType = SAMPLE.identifier | SAMPLE.ip | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.raw;
  const tick = (time) => ({ ip: 0n, pid: 0, tid: 0, time, raw: encoders[0].encode(0, [time]) });
  return recordFlow({
    cpus: 1,
    code: "main: jz next; next: call f; syscall; f: jz out; out: ret",
    attrs: [{ name: "synthetic:tick", type: 2, config: encoders[0].id, sampleType }],
    features: { [Feature.TracingData]: tracingData },
    packets: (p) => p.psb("main", { tsc: 1000 }).tnt("N").tsc(3000).tnt("NT").pgd(),
    records: (file) => file.sample("synthetic:tick", tick(2000)).sample("synthetic:tick", tick(2001)),
  });
}

test("text has only the events, with the names of addresses", () => {
  const lines = linesOf(run(EVENTS).stdout).filter((line) => !line.startsWith("=> "));
  expect(lines).toHaveLength(8 + 2 + 24);
  expect(lines[0]).toMatch(/ ftrace:function: {2}lookup <-- handle_request$/);
  expect(lines[1]).toMatch(/ synthetic:call_latency: lat=\d+, self=\d+, name=handle_request, stack=STACK:$/);
});

test("script and inject make only the events too, unless --itrace is there", () => {
  const { stdout } = run(EVENTS);
  expect(run(["script", ...EVENTS]).stdout).toBe(stdout);
  expect(run([], injected(["inject", ...EVENTS])).stdout.replace(/ +/g, " ")).toBe(stdout.replace(/ +/g, " "));
  expect(run(["--itrace=cr", ...EVENTS]).stdout).toContain(" return: ");
});

test("JSON has the fields", () => {
  const [entry, end] = linesOf(run(["--json", ...EVENTS]).stdout).map((line) => JSON.parse(line));
  expect(entry).toMatchObject({ event: "ftrace:function", sym: "lookup", trace: { ip: String(BigInt(entry.ip)) } });
  expect(end).toMatchObject({ event: "synthetic:call_latency", trace: { name: "handle_request" } });
  expect(end.trace.stack).toHaveLength(3);
});

describe.skipIf(!hasPerf)("stock perf", () => {
  test("counts each event's own matches", () => {
    const report = perf(["report", "-i", injected(EVENTS).path, "--symfs", symfs, "--stdio", "--sort", "sym"]);
    const sections = [...report.matchAll(/Samples: (\d+) +of event '(\S+)'.*?\[\.\] (\w+)/gs)];
    expect(sections.map((match) => match.slice(1).join(" "))).toEqual([
      "8 ftrace:function lookup",
      "2 ftrace:function rebuild_cache",
      "24 synthetic:call_latency handle_request",
    ]);
  });

  test("prints the fields, also from a pipe-mode stream", () => {
    const path = `${temporaryFolder()}/pipe.data`;
    writeFileSync(path, run([...EVENTS, "-o", "-"]).bytes);
    const text = perf(["script", "-i", injected(EVENTS).path]);
    expect(text).toMatch(/lat=\d+, self=\d+, name=handle_request, stack=\w+,\w+,\w+\n/);
    expect(perf(["script", "-i", path])).toBe(text);
  });

  test("reads recorded trace events beside the made ones", () => {
    const args = ["-e", "synthetic:call_latency"];
    const text = perf(["script", "-i", injected(args, recordWithTracepoint()).path, "-F", "trace"]);
    expect(linesOf(text)).toEqual(["count=2000", "count=2001", expect.stringMatching(/^lat=2000, self=2000, name=f,/)]);
  });
});

test("in Perfetto, the recorded events of an idle task share a track", async () => {
  const format = "perfetto";
  const trace = await using(recordWithTracepoint(), (opened) => captured((to) => exportCalls(opened, to, { format })));
  const [first, second] = slicesOf(trace).filter(({ name }) => name === "synthetic:tick");
  expect(second).toMatchObject({ track: first.track, args: { count: 2001n } });
});

test.each([
  [["-e", "ftrace:function", "--filter", "ip == a && lat > 1"], "\n  ip == a && lat > 1\n             ^\n"],
  [["-e", "sched:sched_switch"], "choose ftrace:function or synthetic:call_latency"],
  [["--filter", "ip == a", "-e", "ftrace:function"], "--filter must follow the -e"],
  [["-e", "ftrace:function", "--filter", "ip == a", "--filter", "ip == b"], "has two filters"],
  [["-e", "ftrace:function", "--no-itrace"], "left undecoded"],
  [["-e", "ftrace:function", "--itrace=iq"], "need every call"],
])("%j is wrong usage", (args, message) => {
  expect(itrace([...args, ...input(SAMPLE_RECORDING)])).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("a recording without PT has no calls to make events from", () => {
  const { status, stderr } = itrace(["-e", "ftrace:function", injected(EVENTS).path]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("this recording has none")]);
});
