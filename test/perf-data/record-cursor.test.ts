import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { memorySource } from "../../src/base/byte-source.js";
import { RecordCursor } from "../../src/perf-data/record-cursor.js";
import { builder, cursorOver } from "./build.js";

const b = builder();
const SIZE = b.sample(0).length;

function walk(cursor) {
  const records = [];
  while (cursor.next()) records.push(Buffer.from(cursor.bytes.subarray(cursor.at, cursor.at + cursor.size)));
  return records;
}

describe("RecordCursor", () => {
  it("gives records of any size whole, wherever its reads end", () => {
    fc.assert(
      fc.property(fc.array(fc.oneof(fc.nat(40), fc.nat(65527)), { maxLength: 40, size: "max" }), (sizes) => {
        const records = sizes.map((size, n) => b.exactRecord(80, 0, Buffer.alloc(size, n)));
        const cursor = cursorOver(...records);
        expect(Buffer.concat(walk(cursor)).equals(Buffer.concat(records))).toBe(true);
        expect(cursor.damage).toEqual([]);
      }),
      { numRuns: 30 },
    );
  });

  it("does not read the payloads that it skips", () => {
    const source = memorySource(Buffer.concat(Array(8).fill(b.auxtrace(Buffer.alloc(1 << 20)))));
    let count = 0;
    const read = (into, position) => {
      count += into.length;
      return source.read(into, position);
    };
    expect(walk(new RecordCursor({ ...source, read }, 0, source.size))).toHaveLength(8);
    expect(count).toBe(8 * 16 * 1024);
  });

  it("keeps within the range of each seek", () => {
    const samples = b.samples(10);
    const cursor = cursorOver(...samples);
    // biome-ignore format: a table
    for (const [from, to] of [[4, 10], [5, 7], [0, 2], [1, 9], [3, 3]]) {
      cursor.seek(from * SIZE, to * SIZE);
      expect(walk(cursor)).toEqual(samples.slice(from, to));
    }
  });

  it("passes on records of unknown types", () => {
    const records = [b.sample(0), b.record(200, 0, b.words(1)), b.record(4000, 0), b.sample(1), b.record(200, 0)];
    const cursor = cursorOver(...records);
    expect(walk(cursor)).toEqual(records);
    expect(cursor.damage).toEqual([]);
  });

  it.each([
    ["a size of 0", b.pack("422", 9, 0, 0)],
    ["a size past the end", b.pack("422", 9, 0, 0xfff8)],
    ["text of an odd length", Buffer.from("[ perf record: Woken up ]")],
    ["more zeros than one scan holds", Buffer.alloc(40_000)],
  ])("goes on after %s", (_, junk) => {
    const samples = b.samples(6);
    const cursor = cursorOver(...samples.slice(0, 2), junk, ...samples.slice(2));
    expect(walk(cursor)).toEqual(samples);
    expect(cursor.damage).toEqual([{ offset: 2 * SIZE, message: `a record is corrupt; skipped ${junk.length} bytes` }]);
  });

  it.each([
    ["the end of the file", []],
    ["the next records", b.samples(4)],
  ])("ends an overlong payload at %s", (_, after) => {
    const cursor = cursorOver(b.auxtrace(Buffer.alloc(64, 0x82), 2 ** 60), ...after);
    expect(cursor.next() && cursor.payloadSize).toBe(64);
    expect(walk(cursor)).toEqual(after);
    expect(cursor.damage).toMatchObject([{ offset: 0 }]);
  });

  it("stops listing damage at a limit, and still reads on", () => {
    const cursor = cursorOver(...Array(1100).fill(Buffer.concat([Buffer.alloc(8), ...b.samples(3)])));
    expect(walk(cursor)).toHaveLength(3300);
    expect(cursor.damage).toHaveLength(1001);
  });
});
