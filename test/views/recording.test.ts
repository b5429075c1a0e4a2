import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { parquetReadObjects } from "hyparquet";
import { afterAll, expect, it } from "vitest";
import { exportCalls, latencyOf, openRecording, printGraph, profileOf } from "../../dist/index.js";
import { defineSyntheticEvent } from "../../src/ftrace/event-definition.js";
import { registerEvents } from "../../src/ftrace/register-events.js";
import { Feature } from "../../src/perf-data/features.js";
import { SAMPLE } from "../../src/testing/encode/perf-attrs.js";
import { tracepointFile } from "../ftrace/support/tracepoint-file.js";
import { recordFlow } from "../support/record-flow.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { outputOf } from "./call-events.js";
import { slicesOf } from "./export/perfetto-reader.js";

const recording = await openRecording("samples/perf.data", { symfs: "samples/symfs" });
afterAll(() => recording.close());

function itrace(...words) {
  const input = ["--symfs", "samples/symfs", "samples/perf.data"];
  return spawnSync(process.execPath, ["dist/itrace.cjs", ...words, ...input], { encoding: "utf8" });
}

it("the profile counts the calls that the sample's source makes, and its system calls as untraced", async () => {
  const rows = Object.fromEntries((await profileOf(recording)).functions.map((row) => [row.name, row]));
  expect(["handle_request", "lookup", "rebuild_cache", "hash"].map((name) => rows[name].calls)).toEqual([
    24, 8, 2, 136,
  ]);
  expect(rows.fibonacci.total).toBe(rows.fibonacci.self);
  expect(rows.system_call.untraced).toBeGreaterThan(rows.system_call.self);
  expect(JSON.parse(itrace("profile", "--json").stdout).functions).toEqual(Object.values(rows));
});

it("the time range of the slowest call shows it", async () => {
  const [{ time, stack }] = (await latencyOf(recording, { functions: ["lookup"] })).slowest;
  expect(stack.map(({ name }) => name)).toEqual(["lookup", "handle_request", "main", "_start"]);
  expect(itrace("latency", "-T", "lookup").stdout).toContain(`--time ${time} #3\n`);
  expect(itrace("graph", "--time", time, "-G", "lookup", "--depth", "2").stdout).toContain(" rebuild_cache();");
});

it("Perfetto's slices are Parquet's rows", async () => {
  const path = `${temporaryFolder()}/calls.pftrace`;
  expect(itrace("export", "-o", path).status).toBe(0);
  const slices = slicesOf(readFileSync(path)).filter(({ name }) => !name.startsWith("["));
  const table = await outputOf(exportCalls, recording, { format: "parquet" });
  const rows = await parquetReadObjects({ file: new Uint8Array(table).buffer });
  expect(rows.length).toBeGreaterThan(300);
  expect(slices.map(({ name, depth, start, end }) => `${name} ${depth} ${start} ${end}`).sort()).toEqual(
    rows.map((row) => `${row.function} ${row.depth} ${row.start_time} ${row.end_time}`).sort(),
  );
});

it("a view does not depend on how the work is cut", async () => {
  const cut = await outputOf(printGraph, recording, { jobs: 2, windowBytes: 256 });
  expect(String(cut)).toBe(String(await outputOf(printGraph, recording, { jobs: 1 })));
});

it("a trace event is an instant in Perfetto, inside the call that it came in", async () => {
  const name = "synthetic:wakeup";
  const { tracingData, encoders } = registerEvents([defineSyntheticEvent("wakeup", "u64 lat; int prio; char comm[]")]);
  const sampleType = SAMPLE.identifier | SAMPLE.ip | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.raw;
  const raw = encoders[0].encode(1000, [2n ** 60n, -3, "worker"]);
  const { path, symfs } = recordFlow({
    cpus: 1,
    code: "main: jz next; next: call f; syscall; f: jz out; out: ret",
    attrs: [{ name, type: 2, config: encoders[0].id, sampleType }],
    features: { [Feature.TracingData]: tracingData },
    packets: (p) => p.psb("main", { tsc: 1000 }).tnt("N").tsc(3000).tnt("NT").pgd(),
    records: (file, { image }) => file.sample(name, { ip: image.start, time: 2000, raw }),
  });
  const traced = await openRecording(path, { symfs });
  const trace = await outputOf(exportCalls, traced, { format: "perfetto" }).finally(() => traced.close());
  const instant = slicesOf(trace).find((slice) => slice.name === name);
  expect(instant).toMatchObject({ start: 2000n, args: { lat: 2n ** 60n, prio: 2n ** 64n - 3n, comm: "worker" } });
  expect(instant.depth).toBeGreaterThan(0);
});

it("a recording without PT gives Perfetto its trace events, and the other views a reason", async () => {
  const { tracingData, encoders } = registerEvents([defineSyntheticEvent("tick", "u64 count")]);
  const path = `${temporaryFolder()}/perf.data`;
  writeFileSync(
    path,
    tracepointFile(tracingData, [encoders[0].id], [{ event: 0, payload: encoders[0].encode(7, [5n]) }]),
  );
  const events = await openRecording(path);
  expect(slicesOf(await outputOf(exportCalls, events, { format: "perfetto" }))).toMatchObject([
    { name: "synthetic:tick", args: { count: 5n } },
  ]);
  await expect(profileOf(events)).rejects.toThrow("Intel PT");
  await events.close();
});
