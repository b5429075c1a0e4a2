import { parquetReadObjects } from "hyparquet";
import { describe, expect, it } from "vitest";
import { exportCalls, latencyOf, printGraph, profileOf } from "../../src/index.js";
import { inputOf, outputOf } from "./call-events.js";

/** `drop` jumps to `free`, which calls `lock` and jumps to `unmap`. Then `main` calls `next`. */
const CHAIN = inputOf(
  "0 +main, 10 +drop, 11 -drop tail, 11 +free, 12 +lock, 14 -lock, 20 -free tail, 20 +unmap, 50 -unmap, 60 +next, 61 -next, 70 -main",
);
const durationsOf = async (input, options) => (await latencyOf(input, options)).slowest.map((call) => call.duration);
const foldedOf = async (input, options) => String(await outputOf(exportCalls, input, { format: "folded", ...options }));

describe("latency", () => {
  it("measures a call until control returns to its caller", async () => {
    const { slowest, buckets } = await latencyOf(CHAIN, { functions: ["drop"] });
    expect(slowest).toMatchObject([{ duration: 40, ending: "tail-call", time: "100.000000010,100.000000050" }]);
    expect(buckets).toEqual([{ from: 32, to: 64, count: 1 }]);
    expect(await durationsOf(CHAIN, { functions: ["free"] })).toEqual([39]);
    expect(await durationsOf(CHAIN, { functions: ["free"], roots: ["drop"] })).toEqual([39]);
  });

  it("counts one call where a measured function jumps to another", async () => {
    expect(await durationsOf(CHAIN, { functions: ["drop", "free", "unmap"] })).toEqual([40]);
    const loop = inputOf("0 +main, 1 +f, 2 -f tail, 2 +g, 3 -g tail, 3 +f, 4 +f, 6 -f, 9 -f, 10 -main");
    expect(await durationsOf(loop, { functions: ["f"] })).toEqual([8, 2]);
  });

  it("takes the ending from the last tail call", async () => {
    const open = await latencyOf(inputOf("0 +main, 1 +f, 2 -f tail, 2 +g, 9 pause"), { functions: ["f"] });
    expect([open.partial, open.slowest[0].ending, open.slowest[0].duration]).toEqual([1, "open", 8]);
    const thrown = await latencyOf(inputOf("0 +main, 1 +f, 2 -f tail, 2 +g, 5 -g unwound"), { functions: ["f"] });
    expect([thrown.partial, thrown.slowest[0].ending]).toEqual([0, "unwound"]);
  });
});

describe("-G", () => {
  it("has a root's tail calls inside it", async () => {
    expect(await foldedOf(CHAIN, { roots: ["drop"] })).toBe(
      "app;drop 1\napp;drop;free 7\napp;drop;free;lock 2\napp;drop;unmap 30\n",
    );
    const { functions } = await profileOf(CHAIN, { roots: ["drop"], depth: 1 });
    expect(functions).toMatchObject([{ name: "drop", calls: 1, total: 40 }]);
    expect(String(await outputOf(printGraph, CHAIN, { roots: ["drop"] }))).toMatch(/0\.040 us +\| +} \/\* drop /);
  });

  it("gives them rows of their own in Parquet, where a duration ends at the tail call", async () => {
    const bytes = await outputOf(exportCalls, CHAIN, { format: "parquet", roots: ["drop"] });
    const rows = await parquetReadObjects({ file: new Uint8Array(bytes).buffer });
    expect(rows.map((row) => `${row.function} ${row.duration}`)).toEqual(["drop 1", "lock 2", "free 9", "unmap 30"]);
  });
});

it("without -G or -T, the function that is jumped to takes its caller's place", async () => {
  expect(await foldedOf(CHAIN)).toContain("app;main;drop 1\napp;main;free 7\n");
});
