import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { checkExpansion } from "../../src/perf-data/rewrite/spool.js";
import { lacks, run } from "../support/tools.js";
import { builder, everyRecord, fullSample, pieces, readAll, storedZstd } from "./build.js";

const b = builder();
const samples = b.samples(40);
const same = (records, expected) => Buffer.concat(records).equals(Buffer.concat(expected));

/** Cuts a zstd stream into records of the given type, with a FINISHED_ROUND after each. */
function compressed(build, type, stream, size) {
  const wrap = (piece) =>
    type === 81 ? build.exactRecord(81, 0, piece) : build.record(83, 0, build.words(piece.length), piece);
  return pieces(stream, size).flatMap((piece) => [wrap(piece), build.record(68, 0)]);
}
const recording = (build, mode, records) =>
  build[mode](records, build.events, [...build.features(), [27, build.pack("44444", 0, 1, 1, 2, 4096)]]);

describe.each(["file", "pipe"])("compressed records in %s mode", (mode) => {
  it.each([81, 83])("of type %i may cut blocks and records anywhere", async (type) => {
    const records = compressed(b, type, storedZstd(Buffer.concat(samples), 101), 67);
    expect(await readAll(recording(b, mode, records))).toMatchObject({ samples, damage: [] });
  });

  it("may be big-endian", async () => {
    const big = builder(true);
    const records = compressed(big, 83, storedZstd(Buffer.concat(big.samples(40)), 101), 67);
    expect(await readAll(recording(big, mode, records))).toMatchObject({ samples, damage: [] });
  });

  it("are kept up to a corrupt one", async () => {
    const good = compressed(b, 81, storedZstd(Buffer.concat(samples), 500), 1000);
    const bad = b.exactRecord(81, 0, Buffer.alloc(20, 0xff));
    const bytes = recording(b, mode, [...good, bad, bad]);
    expect(await readAll(bytes)).toMatchObject({ samples, damage: [{ offset: bytes.indexOf(bad) }] });
  });
});

describe("compressed records", () => {
  it("are found in the file of a killed recorder that lists no features", async () => {
    const bytes = b.file(compressed(b, 81, storedZstd(Buffer.concat(samples), 500), 1000), b.events, []);
    expect((await readAll(bytes.fill(0, 48, 56))).samples).toEqual(samples);
  });

  it("may be very short", async () => {
    const data = await readAll(b.pipe([b.exactRecord(81, 0, storedZstd(b.record(14, 0), 8))]));
    expect(data.records.at(-1)).toEqual(b.record(14, 0));
  });

  it("report a record that they leave unfinished", async () => {
    const data = await readAll(b.pipe(compressed(b, 81, storedZstd(Buffer.concat(samples).subarray(0, -8), 500), 900)));
    expect(data.samples).toEqual(samples.slice(0, -1));
    expect(data.damage).toMatchObject([{ message: "the compressed data ends inside a record" }]);
  });

  it("may not ask for a huge window", async () => {
    const bytes = b.pipe(compressed(b, 81, storedZstd(samples[0], 500, 31), 1000));
    await expect(readAll(bytes)).rejects.toThrow("has a zstd window of more than 128 MiB");
  });

  it("may not move a large window for next to no output", async () => {
    const emptyBlocks = Buffer.alloc(3 * 1000);
    const bytes = b.pipe([b.exactRecord(81, 0, Buffer.concat([storedZstd(samples[0], 500, 25), emptyBlocks]))]);
    await expect(readAll(bytes)).rejects.toThrow("too many small zstd blocks");
  });

  it("may not expand without bound", () => {
    const input = { size: 1 << 20, name: "bomb" };
    checkExpansion(input, 2 ** 30);
    expect(() => checkExpansion(input, 2 ** 32)).toThrow("bomb expands to more than 2000 times its size");
  });
});

describe.each(["gzip", "zstd", "xz"])("a recording wrapped in %s", (tool) => {
  const many = b.samples(8000);
  const wrap = (bytes) => (tool === "gzip" ? gzipSync(bytes) : run(tool, ["-c", "-1"], bytes));
  const test = it.skipIf(tool !== "gzip" && lacks(tool));

  test("is read", async () => {
    const data = await readAll(wrap(b.file(many)));
    expect([same(data.samples, many), data.names, data.damage]).toEqual([true, ["first", "second"], []]);
  });

  test("is read as far as a cut", async () => {
    const wrapped = wrap(b.file(many));
    const data = await readAll(wrapped.subarray(0, Math.floor(wrapped.length * 0.8)));
    expect(data.samples.length).toBeGreaterThan(1000);
    expect(same(data.samples, many.slice(0, data.samples.length))).toBe(true);
    expect(data.damage).not.toEqual([]);
  });

  test("must be a recording, and wrapped once", async () => {
    await expect(readAll(wrap(Buffer.from("hello, world")))).rejects.toMatchObject({ code: "NOT_PERF_DATA" });
    await expect(readAll(wrap(wrap(b.file(samples))))).rejects.toMatchObject({ code: "UNSUPPORTED" });
    await expect(readAll(wrap(b.file(samples)).subarray(0, 12))).rejects.toMatchObject({ code: "CORRUPT" });
    await expect(readAll(wrap(Buffer.from("PERF")))).rejects.toMatchObject({ code: "CORRUPT" });
  });
});

it.skipIf(lacks("zstd"))("reads one zstd frame after another", async () => {
  const frames = pieces(b.file(samples), 700).map((piece) =>
    run("zstd", ["-c", `--stream-size=${piece.length}`], piece),
  );
  const skippable = b.pack("448", 0x184d2a50, 8);
  expect(await readAll(Buffer.concat([skippable, ...frames]))).toMatchObject({ samples, damage: [] });
});

it.each(["file", "pipe"])("turns a big-endian %s into its little-endian twin", async (mode) => {
  const [little, big] = [builder(), builder(true)].map((build) => {
    const { event, sample } = fullSample(build);
    // biome-ignore format: a table
    const precise = { name: "precise", ids: [31], attr: build.attr({ flags: [[5, 1, 1], [15, 2, 2], [33, 1, 1]] }) };
    const events = [...build.events, event, precise];
    const pmus = Buffer.concat([build.pack("44", 1, 8), build.string("intel_pt")]);
    const update = build.record(78, 0, build.words(3, 21), build.pack("2222", 0, 2, 1, 3));
    const records = [...Object.values(everyRecord(build)), sample, update];
    return build[mode](records, events, [...build.features(events), [16, pmus]]);
  });
  const { attrs, features, records } = await readAll(little);
  expect(attrs[3]).toMatchObject({ excludeKernel: true, preciseIp: 2, textPoke: true });
  const converted = await readAll(big);
  expect(converted).toMatchObject({ attrs, records, damage: [] });
  expect(converted.features).toEqual(features);
});
