import { describe, expect, it } from "vitest";
import { latencyOf, printLatency, printProfile, profileOf } from "../../src/index.js";
import { inputOf, outputOf } from "./call-events.js";

const PROGRAM = "0 +main, 1000 +parse, 2000 +lex, 2500 -lex, 3000 +lex, 23000 -lex unwound, 24000 -parse, 25000 -main";

function callsTaking(durations) {
  let time = 0;
  return durations.flatMap((duration) => {
    time += duration;
    return [
      [String(time - duration), "+f"],
      [String(time), "-f"],
    ];
  });
}

describe("profile", () => {
  it("counts recursion once, also through a caller that is inferred", async () => {
    const { functions } = await profileOf(inputOf("0 +f, 1 +g, 2 +f, 5 -f, 6 -g, 10 -f, 12 -f"));
    expect(functions[0]).toMatchObject({ name: "f", calls: 3, partial: 1, total: 12, self: 10, mean: 6.5, max: 10 });
  });

  it("gives percentiles within 1%", async () => {
    const durations = Array.from({ length: 1000 }, (_, at) => 1001 * (((at * 7) % 1000) + 1));
    const [{ p50, p99, max }] = (await profileOf(inputOf(callsTaking(durations)))).functions;
    expect(max).toBe(1_001_000);
    for (const ratio of [p50 / 500_500, p99 / 990_990]) expect(ratio >= 1 && ratio < 1.01).toBe(true);
  });

  it("counts calls that take no time", async () => {
    const { functions } = await profileOf(inputOf(callsTaking([0, 9, 0])));
    expect(functions).toMatchObject([{ calls: 3, mean: 3, p50: 0, p99: 9 }]);
  });

  it("shortens long template names, unless two would then look alike", async () => {
    const [a, b, c] = ["a", "b", "c"].map((letter) => letter.repeat(80));
    const names = [`find<${a}>`, `sort<${b}>`, `sort<${c}>`];
    const script = names.flatMap((name, at) => [
      [`${at}`, `+${name}`],
      [`${at + 1}`, `-${name}`],
    ]);
    const lines = String(await outputOf(printProfile, inputOf(script)))
      .trim()
      .split("\n");
    expect(lines.slice(1).map((line) => line.split(" ").at(-1))).toEqual(["find<...>", names[1], names[2]]);
  });

  it("prints a sorted table, or JSON", async () => {
    const table = String(await outputOf(printProfile, inputOf(PROGRAM), { sort: "self" })).split("\n");
    expect(table[1].trim().split(/ +/)).toEqual([
      "2",
      "20.500",
      "20.500",
      "0.000",
      "10.250",
      "0.500",
      "20.000",
      "20.000",
      "41000",
      "lex",
    ]);
    const json = JSON.parse(String(await outputOf(printProfile, inputOf(PROGRAM), { json: true, sort: "name" })));
    expect([json.unit, ...json.functions.map(({ name }) => name)]).toEqual(["nanoseconds", "lex", "main", "parse"]);
  });
});

describe("latency", () => {
  it("puts each duration in the bucket that has it", async () => {
    const durations = [0, 1, 999, 1000, 1999, 2000, 100_534_000, 5e9];
    const { buckets } = await latencyOf(inputOf(callsTaking(durations)), { functions: ["f"] });
    for (const { from, to, count } of buckets)
      expect(count).toBe(durations.filter((value) => value >= from && value < to).length);
    const text = String(await outputOf(printLatency, inputOf(callsTaking(durations)), { functions: ["f"] }));
    expect(text).toMatch(/ 64 - 128 +ms \| +1 \|/);
    expect(text).toContain("# 8 calls\n");
  });

  it("gives the slowest calls with their stacks and times", async () => {
    const script = [...callsTaking([5, 30, 1, 2, 40, 3, 30]), ["200", "-main"]];
    const { slowest } = await latencyOf(inputOf(script), { functions: ["f"], slowest: 2 });
    expect(slowest.map(({ duration, stack, time }) => [duration, stack.map(({ name }) => name), time])).toEqual([
      [40, ["f", "main"], "100.000000038,100.000000078"],
      [30, ["f", "main"], "100.000000005,100.000000035"],
    ]);
  });

  it("gives percentiles, each the duration of a real call", async () => {
    const durations = Array.from({ length: 2000 }, (_, at) => (at < 20 ? 0 : at + 1));
    const { calls, percentiles, summary } = await latencyOf(inputOf(callsTaking(durations)), { functions: ["f"] });
    expect([calls, summary.notices]).toEqual([2000, []]);
    // Each is the greatest of its bucket, which is 4 wide from 512 and 8 from 1024.
    expect(percentiles).toEqual({ p50: 1003, p90: 1807, p99: 1983, "p99.9": 1999, max: 2000 });
  });

  it("measures by wall time, traced time or instructions", async () => {
    const input = inputOf("0 +main, 0 +f, 1 pause, 50 resume, 51 -f, 60 +f, 61 +g, 70 -g, 70 -f");
    const slowestBy = async (by) => {
      const { unit, slowest } = await latencyOf(input, { functions: ["f"], by });
      return [unit, ...slowest.map(({ ordinal, amount }) => `#${ordinal} ${amount}`)];
    };
    expect(await slowestBy("wall")).toEqual(["nanoseconds", "#0 51", "#1 10"]);
    expect(await slowestBy("traced")).toEqual(["nanoseconds", "#1 10", "#0 2"]);
    expect(await slowestBy("instructions")).toEqual(["instructions", "#0 102", "#1 20"]);
    await expect(slowestBy("cycles")).rejects.toMatchObject({ code: "USAGE" });
  });

  it("says when the clock is too coarse for the calls", async () => {
    const noticesBy = async (by) =>
      (await latencyOf(inputOf(callsTaking([0, 0, 40, 0])), { functions: ["f"], by })).summary.notices;
    expect(await noticesBy("wall")).toEqual([expect.stringContaining("too coarse for these calls, and 3 of 4")]);
    expect(await noticesBy("instructions")).toEqual([]);
  });

  it("prints JSON, with times as strings", async () => {
    const json = await outputOf(printLatency, inputOf(callsTaking([5, 9])), { functions: ["f"], json: true });
    expect(JSON.parse(String(json))).toMatchObject({
      calls: 2,
      percentiles: { p50: 5, max: 9 },
      slowest: [{ ordinal: 1, start: "100000000005", amount: 9, stack: [{ name: "f" }] }, { ordinal: 0 }],
    });
  });

  it("prints a recursion in a stack as one line", async () => {
    const text = await outputOf(printLatency, inputOf("0 +main, 0 +f, 0 +f, 0 +g, 5 -g"), { functions: ["g"] });
    expect(String(text)).toContain(
      "0.005 us app --tid 10 --time 100.000000000,100.000000005 #0\n    g\n    f (2 times)\n    main\n",
    );
  });

  it("leaves a call that was seen in part out of the histogram, and says when a name matches nothing", async () => {
    const latency = await latencyOf(inputOf("0 +operator[], 9 pause"), { functions: ["operator[]", "nope"] });
    expect([latency.buckets, latency.partial, latency.slowest.length]).toEqual([[], 1, 1]);
    expect(latency.summary.notices).toEqual([expect.stringContaining("no call of 'nope'")]);
  });
});
