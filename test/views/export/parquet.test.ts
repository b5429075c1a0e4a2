import fc from "fast-check";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { expect, it } from "vitest";
import { exportCalls } from "../../../src/index.js";
import { inputOf, outputOf } from "../call-events.js";

const ORIGIN = 30_000_000_000_000_000n;

async function fileOf(script) {
  const bytes = await outputOf(exportCalls, inputOf(script, { origin: ORIGIN }), { format: "parquet" });
  return new Uint8Array(bytes).buffer;
}

/** Calls one after another, from their names and durations. Those with a `caller` lie in a call of their own. */
function scriptOf(calls) {
  let time = 0;
  return calls.flatMap(({ name, duration, caller }) => {
    const call = [
      [`${time}`, `+${name}`],
      [`${time + duration}`, `-${name}`],
    ];
    time += duration;
    return caller ? [[call[0][0], `+${caller}`], ...call, [call[1][0], `-${caller}`]] : call;
  });
}

it("any durations, and any runs of names, are read back", async () => {
  const duration = fc.integer({ min: 0, max: 36 }).chain((bits) => fc.integer({ min: 0, max: 2 ** bits }));
  const call = fc.record({ name: fc.nat(300).map((n) => `f${n}`), duration, caller: fc.constantFrom(null, "main") });
  const runs = fc.array(fc.tuple(call, fc.constantFrom(1, 1, 1, 7, 33, 200)), { minLength: 1, size: "medium" });
  const property = fc.asyncProperty(runs, async (counted) => {
    const calls = counted.flatMap(([one, count]) => Array(count).fill(one));
    const rows = await parquetReadObjects({ file: await fileOf(scriptOf(calls)) });
    const found = rows
      .filter((row) => row.function !== "main")
      .map((row) => ({ name: row.function, duration: Number(row.end_time - row.start_time), caller: row.caller }));
    expect(found).toEqual(calls.map((one) => ({ ...one })));
    expect(rows.every((row) => row.duration === row.end_time - row.start_time)).toBe(true);
  });
  await fc.assert(property, { numRuns: 20 });
});

it("the statistics of a row group cover all its pages", async () => {
  const calls = Array.from({ length: 20_000 }, () => ({ name: "f", duration: 3 }));
  const { num_rows, row_groups } = parquetMetadata(await fileOf(scriptOf(calls)));
  const column = row_groups[0].columns.find(({ meta_data }) => meta_data.path_in_schema[0] === "end_time");
  expect(num_rows).toBe(20_000n);
  expect(column.meta_data.statistics).toMatchObject({ min_value: ORIGIN + 3n, max_value: ORIGIN + 60_000n });
});

it("a file without calls has the columns and no rows", async () => {
  const file = await fileOf([]);
  expect(await parquetReadObjects({ file })).toEqual([]);
  expect(parquetMetadata(file).schema).toHaveLength(18);
});
