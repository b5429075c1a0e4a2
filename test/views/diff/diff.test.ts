import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type DiffOptions, diffOf, printDiff } from "../../../src/index.js";
import { withoutSuffixes } from "../../../synth/filter/name-parts.js";
import { generateRecording } from "../../bench/generate.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { captured, eventsOf, itrace, SAMPLE_RECORDING, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { lacks } from "../../support/tools.js";
import { recordCompiled } from "../compiled.js";

const withBoth = (before, after, action, options: DiffOptions = {}) =>
  using(before, (first) => using(after, (second) => action(first, second, { jobs: 1, ...options }), options), options);
const diff = (before, after, options: DiffOptions = {}) => withBoth(before, after, diffOf, options);
const changes = ({ rows }) => rows.map((row) => `${row.function} ${row.change.instructions} ${row.change.calls}`);

const NOTHING = recordFlow({ code: "nothing: syscall", packets: (p) => p.psb().pge("nothing").pgd() });

test("each function has the instructions that it ran, wherever the work is cut", async () => {
  const cuts = fc.constantFrom(undefined, 1, 300);
  const property = fc.asyncProperty(scenarios({ instructions: 400 }), cuts, async (scenario, windowBytes) => {
    const recorded = recordScenario(scenario);
    const wanted = new Map();
    for (const { steps, process } of recorded.threads) {
      const { functions } = recorded.codes[Number(process.name.slice("program".length))];
      for (const { ip } of steps.filter(({ kind }) => kind !== "async")) {
        const { name } = functions.findLast(({ address }) => address <= ip);
        wanted.set(name, (wanted.get(name) ?? 0) + 1);
      }
    }
    const { rows } = await diff(NOTHING, recorded, { windowBytes });
    const ran = rows.filter(({ after }) => after.instructions > 0);
    expect(new Map(ran.map((row) => [row.function, row.after.instructions]))).toEqual(wanted);
  });
  await fc.assert(property, fuzzRuns(40));
});

/** A server whose `handle` has this body. */
function server(requests: number, body: string, machine = {}) {
  const program = `main: call setup; ${"call handle; ".repeat(requests)} syscall exit
    setup: call parse; ret   handle: ${body}; ret   parse: nop; nop; ret   log: nop; ret   check: ret`;
  return recordScenario({ processes: [{ program, threads: [{ interruptChance: 0.2 }] }], machine });
}
const before = server(4, "call parse; call check");
const after = server(10, "call parse; call parse; call log");

test("amounts are for each call of a function, and the largest change comes first", async () => {
  const result = await diff(before, after, { roots: ["handle"] });
  expect(changes(result)).toEqual(["parse 3 1", "log 2 1", "check -1 -1", "handle 1 0"]);
  expect(result.per).toEqual({ functions: ["handle"], before: 4, after: 10 });
  expect(result.total).toMatchObject({ before: { instructions: 7 }, after: { instructions: 12 } });
});

test.each([undefined, 1])(
  "a call includes its tail calls, and nothing after them (windows of %s)",
  async (windowBytes) => {
    const program = `main: ${"call handle; call log; syscall; ".repeat(3)} syscall exit
    handle: nop; jmp parse   parse: call log; syscall; jmp check   check: nop; nop; ret   log: ret`;
    const chained = recordScenario({ processes: [{ program }], machine: { encoding: { psbBytes: 8 } } });
    const { rows } = await diff(server(1, "nop"), chained, { roots: ["handle"], windowBytes });
    expect(changes({ rows })).toEqual(["check 3 1", "parse 3 1", "log 1 1"]);
  },
);

test("a function that is chosen by another of its names is not reported as missing", async () => {
  const recorded = recordFlow({
    code: "main: call f.isra.0; syscall   f.isra.0: ret",
    packets: (p) => p.psb("main").tnt("T").pgd(),
  });
  const { per, notices } = await diff(recorded, recorded, { roots: ["f.isra.0"] });
  expect([per.after, notices]).toEqual([1, ["'f.isra.0' is shown as f"]]);
});

test("without a function they are sums", async () => {
  expect(changes(await diff(before, after))).toEqual([
    "parse 48 16",
    "handle 28 6",
    "log 20 10",
    "main 6 0",
    "check -4 -4",
  ]);
});

test("other scheduling and more requests are no change, unless the order is by time", async () => {
  const slower = server(7, "call parse; call check", { seed: 5, cpus: 3, encoding: { ticksPerInstruction: 5000 } });
  expect((await diff(before, slower, { roots: ["handle"] })).rows).toEqual([]);
  const { rows } = await diff(before, slower, { roots: ["handle"], sort: "time" });
  expect(rows[0].change.time).toBeGreaterThan(1000);
});

test("an interrupt in a traced kernel is no part of the function that it hits", async () => {
  const flow = { code: "main: call f; syscall   f: nop; nop; ret", kernelCode: "timer: nop; iret" };
  const calm = recordFlow({ ...flow, packets: (p) => p.psb("main").tnt("T").pgd() });
  const hit = recordFlow({ ...flow, packets: (p) => p.psb("main").fup("f+1").tip("timer").tip("f+1").tnt("T").pgd() });
  expect(changes(await diff(calm, hit, { roots: ["f"] }))).toEqual([]);
  expect(changes(await diff(calm, hit))).toEqual(["timer 2 1"]);
});

test.each([
  ["parse.constprop.0.isra.0", "parse"],
  ["Server::handle [clone .part.0]", "Server::handle"],
  ["core::fmt::write::h0123456789abcdef", "core::fmt::write"],
  ["malloc@plt", "malloc"],
  ["main.partition", "main.partition"],
])("%s is matched as %s", (name, plain) => expect(withoutSuffixes(name)).toBe(plain));

test("workers give the same", async () => {
  const large = generateRecording(temporaryFolder(), { bytes: 500_000, cpus: 2, threads: 3 });
  const alone = await diff(NOTHING, large, { windowBytes: 20_000 });
  expect(await diff(NOTHING, large, { windowBytes: 20_000, jobs: 2 })).toEqual(alone);
  expect(changes(await diff(NOTHING, large))).toEqual(changes(alone));
});

describe.skipIf(lacks("gcc", "clang-16")).each(["gcc", "clang-16"])("built by %s", (compiler) => {
  const SOURCE = `
    volatile int sink, rounds = ROUNDS;
    static INLINE void mix(void) {
      for (int i = 0; i < rounds; i++) sink = sink * 31 + i;
    }
    __attribute__((noinline)) void handle(void) { sink = 1; mix(); sink = 2; }
    int main(void) { for (int i = 0; i < 20; i++) handle(); return 0; }`;
  const build = (name: string, rounds: number, inline = "inline", debug = "-g") =>
    recordCompiled(name, SOURCE, `${compiler} ${debug} -DROUNDS=${rounds} -DINLINE=${inline}`);

  test("a change is charged to the inlined function, in a binary of another name", async () => {
    const [old, longer] = [build("old", 5), build("new", 50)];
    const growth = (longer.instructions - old.instructions) / 20;
    for (const root of ["handle", "mix"]) {
      const { rows, per } = await diff(old, longer, { roots: [root] });
      expect(rows).toMatchObject([
        { function: "mix", after: { calls: 1 }, change: { instructions: expect.closeTo(growth), calls: 0 } },
      ]);
      expect(per).toMatchObject({ before: 20, after: 20 });
    }
  });

  test("a function is the same inlined or not, and missing debug information gets a notice", async () => {
    const inlined = build("inlined", 50);
    const { rows } = await diff(inlined, build("called", 50, "'__attribute__((noinline))'"), { roots: ["mix"] });
    expect(rows).toMatchObject([{ function: "mix", before: { calls: 1 }, after: { calls: 1 } }]);
    const { notices } = await diff(inlined, build("bare", 50, "inline", ""));
    expect(notices).toEqual([expect.stringMatching(/^only .*inlined.data has debug information/)]);
  });
});

describe("the command", () => {
  const sides = [before.path, after.path, "--symfs-before", before.symfs, "--symfs-after", after.symfs];
  const run = (...flags: string[]) => itrace(["diff", ...sides, "-G", "handle", ...flags]);

  test("prints a table", async () => {
    const [first, second] = [before, after].map(({ path, symfs }) => ({ path, symfs }));
    const text = await withBoth(first, second, (a, b) => captured((to) => printDiff(a, b, to, { roots: ["handle"] })));
    expect(run()).toMatchObject({ status: 0, stdout: `${text}`, stderr: "" });
    expect(`${text}`).toMatch(/^# for each call of handle \(4 before, 10 after\): 7 -> 12 instructions \(\+71\.4%\)/);
    expect(`${text}`).toMatch(/^ +\+2 +0 +2 +\+1 +0 +1 .* log {2}\[new\]$/m);
  });

  test("--fail-above sets the status", () => {
    expect(run("--fail-above", "72").status).toBe(0);
    expect(run("--fail-above", "71%")).toMatchObject({ status: 4, stderr: expect.stringContaining("+71.4%") });
  });

  test("fails where there is nothing to compare, so that CI does not pass", () => {
    expect(itrace(["diff", ...sides, "-G", "handel"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("nearest name is handle"),
    });
    expect(itrace(["diff", before.path, after.path])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("was not found"),
    });
  });

  test("draws what grew in red, and what is gone in blue", () => {
    const path = join(temporaryFolder(), "changes.svg");
    expect(run("-o", path).status).toBe(0);
    const svg = readFileSync(path, "utf8");
    expect(svg).toMatch(/<title>parse \(3 -&gt; 6 instructions, \+100\.0%, own \+3.*fill="hsl\(4,/);
    expect(svg).toMatch(/<title>check \(1 -&gt; 0 instructions.*fill="hsl\(212,/);
  });

  test.each([0, 1])("does not write over recording %i", (side) => {
    expect(run("-o", sides[side])).toMatchObject({ status: 1, stderr: expect.stringContaining("it is the input") });
  });
});

test("two ranges of --time cost what each costs alone, and nothing of what lies between them", async () => {
  const times = (await eventsOf(SAMPLE_RECORDING)).map(({ time }) => (Number(time) / 1e9).toFixed(9));
  const ranges = Array.from({ length: 12 }, (_, at) => `${times[100 + 50 * at]},${times[120 + 50 * at]}`);
  const costOf = async (time) => (await diff(SAMPLE_RECORDING, SAMPLE_RECORDING, { time })).total.after;
  const sums = { instructions: 0, time: 0 };
  for (const range of ranges) {
    const { instructions, time } = await costOf(range);
    sums.instructions += instructions;
    sums.time += time;
  }
  expect(await costOf(ranges.join(" "))).toMatchObject({ ...sums, time: expect.closeTo(sums.time) });
});
