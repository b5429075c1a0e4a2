import { expect, it } from "vitest";
import { exportCalls, latencyOf, profileOf } from "../../src/index.js";
import { callsOf, inputOf, outputOf } from "./call-events.js";

it("a stack that moves to another thread keeps its calls, and outlives the first thread", async () => {
  const input = inputOf(
    "0 +host, 1 switch 7, 1 +task, 2 +yield, 3 switch 0, 4 end, @1 10 +host, @1 11 switch 7, @1 12 -yield, @1 15 -task",
  );
  const calls = (await callsOf(input)).filter((call) => call.function.name !== "host");
  expect(calls).toMatchObject([
    { function: { name: "yield" }, thread: { tid: 11 }, duration: 10, self: 2, untraced: 8, inferred: false },
    { function: { name: "task" }, thread: { tid: 11 }, duration: 14, self: 4, untraced: 0, instructions: 12 },
  ]);
});

it("its calls nest even if the second thread's clock is a little behind", async () => {
  const input = inputOf("0 switch 7, 0 +task, 9 +yield, 10 switch 0, @1 7 switch 7, @1 8 -yield, @1 15 -task");
  const calls = await callsOf(input);
  expect(calls.map(({ duration, self }) => [duration, self])).toEqual([
    [1, 1],
    [15, 14],
  ]);
});

it("a call that goes on in a forked child counts once, with the time of both", async () => {
  const input = inputOf("0 +main, 1 +spawn, @1 2 +spawn inferred continued, @1 7 -spawn unwound, 9 -spawn, 10 -main");
  const { functions } = await profileOf(input);
  expect(functions.find(({ name }) => name === "spawn")).toMatchObject({ calls: 1, partial: 0, self: 13, max: 8 });
  expect(String(await outputOf(exportCalls, input, { format: "folded", weight: "calls" }))).toBe(
    "app;main 1\napp;main;spawn 1\n",
  );
  const { partial, slowest } = await latencyOf(input, { functions: ["spawn"] });
  expect([partial, slowest.length]).toEqual([0, 1]);
});

it("thousands of stacks that wait at once keep their calls, and their recursion", async () => {
  const count = 2000;
  const each = (start, words) =>
    Array.from({ length: count }, (_, at) => {
      const time = start + 10 * at;
      return [[time, "switch", at + 1], ...words.map((word, step) => [time + step, word])].map((it) => it.map(String));
    }).flat();
  const input = inputOf([
    ...each(0, ["+task", "+task", "-task", "+wait"]),
    ...each(10 * count, ["-wait", "-task", "-host"]),
  ]);
  const { functions } = await profileOf(input);
  expect(functions.find(({ name }) => name === "task")).toMatchObject({
    calls: 2 * count,
    total: count * (10 * count + 1),
  });
  expect(String(await outputOf(exportCalls, input, { format: "folded", weight: "calls" }))).toBe(
    ["host", "host;task", "host;task;task", "host;task;wait"].map((stack) => `app;${stack} ${count}\n`).join(""),
  );
});
