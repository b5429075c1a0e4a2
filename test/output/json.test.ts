import { expect, test } from "vitest";
import { eventsOf, linesOf, textOf } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";

const TICKS = [5, 1e3, 1e9, 3e9, 3e9 + 7, 4e9, 1e10, 5e10, 1e15];

const recorded = recordFlow({
  code: "main: call f; jmp main   f: ret",
  timed: true,
  packets: (p) => TICKS.reduce((trace, tsc) => trace.psb("main", { tsc }).tip("main+5"), p),
});

test("times are the library's, from the first second on and however many digits they get", async () => {
  const times = (await eventsOf(recorded, { itrace: "c" })).map(({ time }) => String(time));
  const lines = linesOf(await textOf(recorded, { itrace: "c", json: true, fields: "time" }));
  expect(new Set(times.map((time) => time.length)).size).toBeGreaterThan(3);
  expect(lines).toEqual(times.map((time) => `{"time":"${time}"}`));
});

test("a sample without members gets no line", async () => {
  expect(await textOf(recorded, { itrace: "c", json: true, fields: "sym" })).toBe("");
});
