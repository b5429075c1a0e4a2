import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { exportCalls, profileOf } from "../../src/index.js";
import { fuzzRuns } from "../support/fuzz.js";
import { callsOf, inputOf, outputOf } from "./call-events.js";

const calls = (script) => callsOf(inputOf(script, { origin: 0n }));
const brief = async (script) =>
  (await calls(script)).map(
    (call) =>
      `${call.function.name}<${call.caller?.name ?? ""} ${call.start}-${call.end} self ${call.self} away ${call.untraced} ${call.ending}`,
  );

describe("calls", () => {
  it("have their thread, depth, times and instructions", async () => {
    const [inner] = await callsOf(inputOf("0 +main, 5 +f, 9 -f tail", { origin: 10n ** 18n }));
    expect(inner).toMatchObject({
      thread: { tid: 10 },
      depth: 1,
      start: 10n ** 18n + 5n,
      duration: 4,
      instructions: 8,
      ending: "tail-call",
    });
  });

  it("know their parent, and all their untraced time", async () => {
    const [read, load, main] = await calls(
      "0 +main, 1 +load, 2 pause, 5 resume, 6 +read, 7 pause, 17 resume, 18 -read, 20 -load",
    );
    expect([read.parent, load.parent, main.parent]).toEqual([load.id, main.id, undefined]);
    expect(new Set([read.id, load.id, main.id]).size).toBe(3);
    expect([read, load, main].map((call) => [call.untraced, call.untracedWithCallees])).toEqual([
      [10, 10],
      [3, 13],
      [0, 13],
    ]);
  });

  it("keep untraced time apart from self time", async () => {
    expect(await brief("0 +main, 10 +read, 12 pause, 50 resume, 53 -read, 60 -main")).toEqual([
      "read<main 10-53 self 5 away 38 returned",
      "main< 0-60 self 17 away 0 returned",
    ]);
  });

  it("are not charged for the time on another stack", async () => {
    expect(await brief("0 +a, 2 switch 1, 2 +b, 7 switch 0, 10 -a, 11 switch 1, 12 -b")).toEqual([
      "a< 0-10 self 5 away 5 returned",
      "b< 2-12 self 6 away 4 returned",
    ]);
  });

  it("include callers that only their returns show", async () => {
    const script = "3 +f, 5 -f, 8 -g, 9 +h, 10 -h, 12 -main";
    expect(await brief(script)).toEqual([
      "f< 3-5 self 2 away 0 returned",
      "g< 3-8 self 3 away 0 returned",
      "h< 9-10 self 1 away 0 returned",
      "main< 3-12 self 3 away 0 returned",
    ]);
    expect((await calls(script)).map((call) => call.inferred)).toEqual([false, true, false, true]);
  });

  it("include a caller that is known to run but never returns", async () => {
    expect(await brief("3 +f inferred, 5 -f, 5 +loop inferred, 6 +g, 8 -g")).toEqual([
      "f< 3-5 self 2 away 0 returned",
      "g<loop 6-8 self 2 away 0 returned",
      "loop< 3-8 self 1 away 0 open",
    ]);
  });

  it("end with their thread, unconfirmed if a gap came after their start", async () => {
    const open = await calls("0 +main, 1 gap, 2 +f, 3 end, @1 4 +g");
    expect(open.map((call) => [call.function.name, call.ending, call.unconfirmed])).toEqual([
      ["f", "open", false],
      ["main", "open", true],
      ["g", "open", false],
    ]);
  });
});

const scripts = fc
  .array(
    fc.tuple(
      fc.nat(1),
      fc.nat(5),
      fc.constantFrom("+", "+", "+", "-", "-", "-", "switch", "pause", "resume", "gap"),
      fc.nat(2),
    ),
    { maxLength: 60, size: "max" },
  )
  .map((moves) => {
    // Each thread has its own stack 0, and takes the others when they are free.
    const shared = [[], []];
    const threads = [0, 1].map(() => ({ time: 0, current: 0, stacks: [[], ...shared] }));
    let callCount = 0;
    const steps = moves.map(([index, delay, what, number]) => {
      const thread = threads[index];
      const stack = thread.stacks[thread.current];
      thread.time += delay;
      const head = [`@${index}`, String(thread.time)];
      if (what === "+" || (what === "-" && stack.length === 0)) callCount++;
      if (what === "+") return [...head, `+${stack[stack.push(`f${number}`) - 1]}`, delay === 0 ? "inferred" : ""];
      if (what === "-") return [...head, `-${stack.pop() ?? `f${number}`}`];
      if (what !== "switch") return [...head, what, String(number)];
      if (number === 0 || threads[1 - index].current !== number) thread.current = number;
      return [...head, what, String(thread.current)];
    });
    return { steps, callCount };
  });

it("whatever the call events, each call ends once, and self times add up to the totals", async () => {
  const scopes = fc.record(
    { depth: fc.integer({ min: 1, max: 3 }), minDuration: fc.nat(8), roots: fc.constant(["f1"]) },
    { requiredKeys: [] },
  );
  await fc.assert(
    fc.asyncProperty(scripts, scopes, async ({ steps, callCount }, scope) => {
      const all = await calls(steps);
      expect(all).toHaveLength(callCount);
      for (const call of all) expect(call.self + call.untraced).toBeLessThanOrEqual(Number(call.end - call.start));

      // A function's total is the weight of the stacks that have it, however often.
      const input = inputOf(steps);
      const folded = async (weight) =>
        String(await outputOf(exportCalls, input, { ...scope, format: "folded", weight }));
      const lines = ((await folded("time")) + (await folded("untraced"))).split("\n").map((line) => line.split(" "));
      for (const { name, total } of (await profileOf(input, scope)).functions) {
        expect(lines.reduce((sum, [stack, weight]) => sum + (stack.includes(name) ? Number(weight) : 0), 0)).toBe(
          total,
        );
      }
    }),
    fuzzRuns(300),
  );
});
