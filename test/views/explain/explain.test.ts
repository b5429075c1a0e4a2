import { describe, expect, it } from "vitest";
import { explainLatency } from "../../../src/library/views/explain.js";
import { input, itrace, SAMPLE_RECORDING, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordServer, requestsWith } from "./server.js";

const explain = (special, settings = {}, options = {}) =>
  using(recordServer(requestsWith(special), settings), (it) =>
    explainLatency(it, { functions: ["serve"], ...options }),
  );
const outline = ({ causes }) =>
  causes
    .map(({ kind, stack, called, calls }) => [kind, ...stack.map(({ sym }) => sym), ...called, ...calls].join(" "))
    .sort();

describe.each([
  ["with time stamps", { hasTime: true }, {}],
  ["with a coarse clock", { cyc: 0 }, {}],
  ["in small windows", { hasTime: true }, { windowBytes: 32, jobs: 1 }],
  ["without time stamps", { hasTime: false }, {}],
])("%s", (_, settings, options) => {
  it("two loops of one function, and a rare call, are three causes", async () => {
    const special = { 7: { first: 400 }, 21: { first: 400 }, 22: { second: 200 }, 33: { rare: true } };
    const explained = await explain(special, settings, options);
    expect(outline(explained)).toEqual(["call serve rare 33", "loop serve 22", "loop serve 7 21"]);
    expect(explained.causes[0]).toMatchObject({ turns: 400, where: { sym: "serve", offset: 41 } });
    expect(explained.causes[0].extraInstructions).toBeCloseTo(2 * (400 - 2.5), -1);
    expect(explained.outliers.map(({ ordinal }) => ordinal)).toEqual([7, 21, 22, 33]);
  });

  it("a function that only some typical calls call is not blamed for a loop in it", async () => {
    expect(outline(await explain({ 12: { lookup: 300 } }, settings, options))).toEqual(["loop serve lookup 12"]);
  });

  it("calls that differ a little have no cause", async () => {
    expect(await explain({}, settings, options)).toMatchObject({ calls: 60, causes: [], outliers: [] });
  });
});

it("a call has all its causes, and an interrupt hides none", async () => {
  const explained = await explain({ 9: { first: 300, write: 2000, interrupt: 50_000 }, 31: { interrupt: 3000 } });
  expect(outline(explained)).toEqual(["interrupt 9 31", "loop serve 9", "system-call serve write 9"]);
  expect(explained.causes[0]).toMatchObject({ systemCalls: ["write"], extraTime: expect.closeTo(2000, -2) });
});

it("a rare system call is a cause even without time stamps", async () => {
  const explained = await explain({ 9: { write: 1 }, 30: { write: 1 } }, { hasTime: false });
  expect(outline(explained)).toEqual(["system-call serve write 9 30"]);
});

it("more time for the same instructions is a stall, which has a place once it recurs there", async () => {
  for (const cyc of [0, 1]) expect(outline(await explain({ 8: { stall: 900 } }, { cyc }))).toEqual(["stall 8"]);
  expect(outline(await explain({ 8: { stall: 900 }, 44: { stall: 700 } }))).toEqual(["stall serve 8 44"]);
});

describe("the command", () => {
  const run = (...flags) => itrace(["latency", ...input(SAMPLE_RECORDING), "--explain", ...flags]);

  it("finds the sample's slow path, with its line", () => {
    expect(run("-T", "lookup").stdout).toMatch(/\n +2 +\+1\.2 us +calls rebuild_cache +demo\.c:19 +#3 #7\n$/);
    const [cause] = JSON.parse(run("-T", "lookup", "--json").stdout).causes;
    expect(cause).toMatchObject({ calls: [3, 7], stack: [{ sym: "lookup", srcline: "demo.c:19" }] });
  });

  it("says when there is nothing to explain", () => {
    const even = itrace(["latency", ...input(recordServer(requestsWith({}))), "--explain", "-T", "serve"]);
    expect(even.stdout).toContain("no call stands out");
    expect(run("-T", "rebuild_cache").stdout).toContain("too few to compare");
  });

  it("refuses flags that would leave calls out", () => {
    expect(run("-T", "lookup", "--thresh", "1us")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--thresh"),
    });
  });
});

it("a call is followed to its end, whatever was on the stack where the pass last stopped", async () => {
  const slow = [];
  const recorded = recordFlow({
    cpus: 1,
    terms: { cyc: 1 },
    code: `main: call sort; syscall
      sort: jz .merge; call sort; call sort; .merge: call compare; jmp serve
      compare: jz .less; .less: ret
      serve: .loop: nop; jz .loop; ret`,
    packets(p) {
      let call = 0;
      const sort = (depth) => {
        p.tnt(depth === 0 ? "T" : "N");
        for (let half = 0; depth > 0 && half < 2; half++) sort(depth - 1);
        if (call % 41 === 9) slow.push(call);
        p.tsc(1000 + 600 * ++call).tnt(`TT${"T".repeat(call % 41 === 10 ? 200 : 1)}NT`);
      };
      p.psb("main", { tsc: 1000 });
      sort(9);
      return p.pgd();
    },
  });
  const explained = await using(recorded, (it) => explainLatency(it, { functions: ["serve"] }));
  expect(outline(explained)).toEqual([`loop serve ${slow.join(" ")}`]);
});
