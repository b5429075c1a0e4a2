import { join } from "node:path";
import { Writable } from "node:stream";
import { afterAll, expect, test } from "vitest";
import * as itrace from "../../src/index.js";
import { SAMPLE_RECORDING } from "../support/itrace.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const recording = await itrace.openRecording(SAMPLE_RECORDING.path, { symfs: SAMPLE_RECORDING.symfs });
afterAll(() => recording.close());

const nowhere = () => new Writable({ write: (_chunk, _encoding, done) => setImmediate(done) });

test.each([
  ["destination", () => recording.print({ itrace: "cr" })],
  ["destination", () => recording.inject()],
  ["destination", () => itrace.printProfile(recording, -1)],
  ["options", () => recording.print(nowhere(), null)],
  ["options", () => recording.events("cr").next()],
  ["time", () => recording.events({ time: 5 }).next()],
  ["itrace", () => recording.batches({ itrace: true }).next()],
  ["signal", () => recording.calls({ signal: {} }).next()],
  ["shard", () => recording.callBatches({ shard: "1/2" }).next()],
  ["events", () => recording.events({ events: ["ftrace:function"] }).next()],
  ["subscribers", () => recording.subscribe([{ event: "ftrace:function" }])],
  ["roots", () => itrace.profileOf(recording, { roots: "main" })],
  ["binaries", () => itrace.openRecording(SAMPLE_RECORDING.path, { binaries: "symfs" })],
  ["input", () => itrace.profileOf("perf.data")],
  ["slowest", () => itrace.latencyOf(recording, { functions: ["main"], slowest: -1 })],
])("a wrong %s is wrong usage (%#)", async (name, call) => {
  await expect((async () => call())()).rejects.toMatchObject({
    code: "USAGE",
    message: expect.stringMatching(`^bad ${name}: expected .+, but got .`),
  });
});

test("many outputs at once, with one signal, give no warning about listeners", async () => {
  const warnings = [];
  const listen = (warning) => warnings.push(warning.message);
  process.on("warning", listen);
  const folder = temporaryFolder();
  const { signal } = new AbortController();
  const shared = nowhere();
  const runs = Array.from({ length: 25 }, (_, at) => [
    recording.print(join(folder, `${at}.txt`), { signal }),
    recording.print(nowhere(), { signal }),
    recording.print(shared),
    itrace.printProfile(recording, join(folder, `${at}.profile`), { signal }),
    itrace.printGraph(recording, nowhere(), { signal }),
  ]);
  await Promise.all(runs.flat());
  await new Promise(setImmediate);
  process.off("warning", listen);
  expect(warnings).toEqual([]);
  expect(shared.getMaxListeners()).toBe(nowhere().getMaxListeners());
});
