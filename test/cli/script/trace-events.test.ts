import { describe, expect, test } from "vitest";
import { defineSyntheticEvent } from "../../../src/ftrace/event-definition.js";
import { registerEvents } from "../../../src/ftrace/register-events.js";
import { Feature } from "../../../src/perf-data/features.js";
import { SAMPLE } from "../../../src/testing/encode/perf-attrs.js";
import { eventsOf, linesOf, textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, inject, perfScript, script } from "../../support/script.js";

const NAME = "synthetic:wakeup";
const { tracingData, encoders } = registerEvents([defineSyntheticEvent("wakeup", "u64 lat; int prio; char comm[]")]);
const [encoder] = encoders;
const sampleType = SAMPLE.identifier | SAMPLE.ip | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.raw;

/** A call, a trace event, and a return. */
const record = (features = {}, comm = "worker") =>
  recordFlow({
    cpus: 1,
    code: "main: jz next; next: call f; syscall; f: jz out; out: ret",
    attrs: [{ name: NAME, type: 2, config: encoder.id, sampleType }],
    features: { [Feature.TracingData]: tracingData, ...features },
    packets: (p) => p.psb("main", { tsc: 1000 }).tnt("N").tsc(3000).tnt("NT").pgd(),
    records: (file, { image }) =>
      file.sample(NAME, { ip: image.start, time: 2000, raw: encoder.encode(1000, [2n ** 60n, -3, comm]) }),
  });
const recording = record();

test("a trace event has typed fields, and its place in time", async () => {
  const events = await eventsOf(recording, { itrace: "pr" });
  expect(events.map(({ event }) => event)).toEqual(["psb", NAME, "return"]);
  expect(events[1].fields).toEqual({ lat: 2n ** 60n, prio: -3, comm: "worker" });
});

test("workers print it, as text and as JSON", async () => {
  const options = { jobs: 2, windowBytes: 16 };
  expect(await textOf(recording, options)).toContain(`${NAME}: lat=${2n ** 60n}, prio=-3, comm=worker\n`);
  const objects = linesOf(await textOf(recording, { ...options, json: true })).map((line) => JSON.parse(line));
  expect(objects.find(({ event }) => event === NAME).trace).toEqual({ lat: `${2n ** 60n}`, prio: -3, comm: "worker" });
});

test("inject keeps it, unless it strips", () => {
  expect(script(inject(recording, "--itrace=cr"))).toBe(script(recording, "--itrace=cr"));
  expect(script(inject(recording, "--itrace=cr --strip"))).not.toContain(NAME);
});

test("its strings stay text", async () => {
  expect(await textOf(record({}, "a\n\x1b"))).toContain("comm=a\\x0a\\x1b\n");
});

test("the tracing data names it where the header does not", async () => {
  const events = await eventsOf(record({ [Feature.EventDesc]: undefined }), { itrace: false });
  expect(events.map(({ event }) => event)).toEqual([NAME]);
});

test("damaged tracing data costs only the fields", async () => {
  const text = await textOf(record({ [Feature.TracingData]: tracingData.subarray(0, 40) }));
  expect(text).toMatch(/synthetic:wakeup: \[no format\] (\w\w ){8}/);
  expect(text).toContain("return:");
});

describe.skipIf(!hasPerf)("stock perf", () => {
  test.each(["--itrace=cr", "--itrace=r -F trace:tid,event,trace,ip,sym"])("prints the same for %s", (args) =>
    expectLikePerf(recording, args),
  );

  test("reads it in an injected file", () => {
    expect(perfScript(inject(recording, "--itrace=cr"))).toBe(perfScript(recording, "--itrace=cr"));
  });
});
