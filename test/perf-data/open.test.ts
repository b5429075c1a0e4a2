import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import * as features from "../../src/perf-data/features.js";
import { openPerfData } from "../../src/perf-data/open.js";
import { builder, folder, pieces, readAll, saved, text } from "./build.js";

const b = builder();
const samples = b.samples(6);
const whole = b.file(samples);
const dataStart = Number(whole.readBigUInt64LE(40));
const dataEnd = dataStart + Buffer.concat(samples).length;
const patched = (at, value) => Buffer.concat([whole.subarray(0, at), b.words(value), whole.subarray(at + 8)]);

describe.each(["file", "pipe"])("a recording in %s mode", (mode) => {
  it("gives its events, features and records", async () => {
    const more = [
      [7, b.pack("44", 8, 4)],
      [9, b.string("GenuineIntel,6,78,3")],
      [11, Buffer.concat([b.pack("4", 2), b.string("perf"), b.string("record")])],
      [16, Buffer.concat([b.pack("44", 1, 8), b.string("intel_pt")])],
      [100, Buffer.from("new")],
    ];
    const data = await readAll(
      b[mode](
        samples,
        b.events,
        [...b.features(), ...more].sort(([x], [y]) => x - y),
      ),
    );
    expect(data).toMatchObject({ samples, names: ["first", "second"], damage: [], wasPipe: mode === "pipe" });
    expect(structuredClone(data.attrs)).toEqual(data.attrs);
    expect(data.attrs[0]).toMatchObject({ type: 1, ids: [11n, 12n], sampleIdAll: true, excludeKernel: false });
    const buildId = "00112233445566778899aabbccddeeff";
    expect(features.buildIdsOf(data.features)).toEqual([{ pid: -1, cpuMode: 2, buildId, path: "/bin/true" }]);
    expect(features.hostnameOf(data.features)).toBe("host");
    expect(features.cpuidOf(data.features)).toBe("GenuineIntel,6,78,3");
    expect(features.cpuCountOf(data.features)).toEqual({ available: 8, online: 4 });
    expect(features.cmdlineOf(data.features)).toEqual(["perf", "record"]);
    expect(features.pmuMappingsOf(data.features)).toEqual(new Map([[8, "intel_pt"]]));
    expect(features.archOf(data.features)).toBeUndefined();
    expect(Buffer.from(data.features.get(100)).toString()).toBe("new");
  });

  it.each([64, 112, 200])("may have attrs of %i bytes and no names", async (size) => {
    const data = await readAll(b[mode](samples, [{ ids: [11], attr: b.attr({ size }) }], []));
    expect(data.attrs).toMatchObject([{ name: "cpu-clock:HG", ids: [11n], raw: { length: size } }]);
  });

  it("gives the whole records before a cut at any byte", async () => {
    const bytes = b[mode](samples);
    const first = bytes.indexOf(samples[0]);
    for (let size = 0; size < bytes.length; size += 7) {
      const result = await readAll(bytes.subarray(0, size)).catch((error) => error);
      if (result instanceof Error) {
        expect(size).toBeLessThan(first);
        expect(result.code).toMatch(/^(CORRUPT|NOT_PERF_DATA)$/);
        continue;
      }
      expect(result.samples).toEqual(samples.slice(0, Math.max(0, Math.floor((size - first) / samples[0].length))));
      const betweenRecords = mode === "pipe" && 16 + Buffer.concat(result.records).length === size;
      expect(result.damage.length === 0).toBe(betweenRecords);
    }
  });
});

describe("a pipe", () => {
  it("may name events late, and carry tracing data and an end mark", async () => {
    const rename = b.record(78, 0, b.words(2, 21), text("renamed"));
    const tracing = [b.exactRecord(66, 0, b.pack("4", 8)), text("tracing")];
    const data = await readAll(b.pipe([...tracing, b.record(80, 0, b.words(32)), ...samples, rename]));
    expect(data).toMatchObject({ samples, names: ["first", "renamed"], damage: [] });
    expect(data.features.get(1)).toEqual(text("tracing"));
    expect(data.features.has(32)).toBe(false);
  });

  it("reports trailing text once", async () => {
    const offset = b.pipe(samples).length;
    const data = await readAll(b.pipe([...samples, Buffer.from("[ perf record: Captured ]\n")]));
    expect(data).toMatchObject({
      samples,
      damage: [{ offset, message: "the last 26 bytes of the data are not records" }],
    });
  });
});

describe("a damaged file", () => {
  const names = ["first", "second"];
  // biome-ignore format: a table
  it.each([
    ["a killed recorder", patched(48, 0).subarray(0, dataEnd), /did not finish/, ["cpu-clock:HG", "task-clock:HG"]],
    ["a data size of 0 before sound features", patched(48, 0), /data ends here/, names],
    ["a huge data size", patched(48, 2 ** 62), /data ends here/, names],
    ["a data size that is too small", patched(48, 16), /data ends here/, names],
    ["a wild data offset", patched(40, 2 ** 40), /puts the data at/, names],
    ["a huge table of events", patched(32, 2 ** 40), /table of events/, names],
    ["an attr size of 0", patched(16, 0), /table of events/, names],
    ["a table of events that is nowhere", patched(24, 2 ** 40), /table of events/, names],
    ["a huge list of ids", patched(dataStart - 8, 2 ** 40), /ids of an event/, names],
    ["a huge feature", patched(dataEnd + 8, 2 ** 40), /1 of 3 features .* the build ids among them/, names],
    ["a malformed feature", patched(whole.indexOf("host") - 4, 2 ** 30), /host name is corrupt/, names],
  ])("is read in spite of %s", async (_, bytes, message, expected) => {
    expect(await readAll(bytes)).toMatchObject({ samples, names: expected, damage: [{ message: expect.stringMatching(message) }] });
  });

  it("is not mistaken for one with no records", async () => {
    expect(await readAll(b.file([]))).toMatchObject({ records: [], names, damage: [] });
  });
});

describe("the input", () => {
  it("may be a stream", async () => {
    expect(await readAll(Readable.from(pieces(whole, 5)))).toMatchObject({ samples, damage: [] });
  });

  it("may be a FIFO", async () => {
    const fifo = join(folder, "fifo");
    execFileSync("mkfifo", [fifo]);
    const [data] = await Promise.all([readAll(fifo), writeFile(fifo, b.pipe(samples))]);
    expect(data.samples).toEqual(samples);
  });

  it("may be a directory, unless it holds the parts of several threads", async () => {
    const directory = join(folder, "kcore");
    mkdirSync(directory);
    await expect(readAll(directory)).rejects.toMatchObject({ code: "NOT_PERF_DATA" });
    saved(whole, "kcore/data");
    expect(await readAll(directory)).toMatchObject({ samples, directory });
    saved(Buffer.concat(samples), "kcore/data.0");
    await expect(readAll(directory)).rejects.toMatchObject({
      code: "UNSUPPORTED",
      message: expect.stringMatching(/--threads/),
    });
  });

  it.each([
    ["missing", () => join(folder, "none"), "READ_FAILED", /none: no such file or directory$/],
    ["empty", () => saved(""), "NOT_PERF_DATA", /is empty$/],
    ["text", () => saved("hello, world"), "NOT_PERF_DATA", /is not a perf.data file; .* --ftrace$/],
    ["endless", () => "/dev/zero", "NOT_PERF_DATA", /is not a perf.data file$/],
    ["only a header", () => saved(whole.subarray(0, 104)), "CORRUPT", /describes no events/],
    ["a stream of strings", () => Readable.from(["PERFILE2"]), "USAGE", /must give bytes/],
  ])("is refused when %s, and leaves nothing open", async (_, input, code, message) => {
    const before = readdirSync("/dev/fd").length;
    const error = await openPerfData(input()).catch((thrown) => thrown);
    expect(error.code).toBe(code);
    expect(error.message).toMatch(message);
    await expect.poll(() => readdirSync("/dev/fd").length).toBeLessThanOrEqual(before);
  });

  it("can be abandoned while it is silent", async () => {
    const controller = new AbortController();
    const stream = new PassThrough().on("newListener", () => setImmediate(() => controller.abort()));
    await expect(openPerfData(stream, controller.signal)).rejects.toMatchObject({ code: "ABORTED" });
  });
});

it("takes a table of features with spare entries for what it is, as perf leaves them", async () => {
  const tableEnd = Number(whole.readBigUInt64LE(dataEnd));
  const spared = Buffer.concat([whole.subarray(0, tableEnd), Buffer.alloc(32), whole.subarray(tableEnd)]);
  for (let at = dataEnd; at < tableEnd; at += 16) spared.writeBigUInt64LE(whole.readBigUInt64LE(at) + 32n, at);
  // Only a table that is recognized can make up for a wrong size of the data.
  const data = await readAll(spared.fill(0, 48, 56));
  expect(data).toMatchObject({ samples, names: ["first", "second"], damage: [{ offset: dataEnd }] });
});
