import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { latencyOf, printGraph } from "../../src/index.js";
import { input, itrace, SAMPLE_RECORDING, using } from "../support/itrace.js";
import { recordFlow } from "../support/record-flow.js";
import { inputOf, outputOf } from "./call-events.js";

const PROGRAM = "0 +main, 1000 +parse, 2000 +lex, 2500 -lex, 3000 +lex, 23000 -lex unwound, 24000 -parse, 25000 -main";
const bodiesOf = (text) =>
  String(text)
    .split("\n")
    .slice(1, -1)
    .map((line) => line.slice(line.lastIndexOf(" |  ") + 4));
const graph = async (script, options = {}, settings = {}) =>
  String(await outputOf(printGraph, inputOf(script, settings), options));
const bodies = async (script, options = {}) => bodiesOf(await graph(script, options));
const recorded = (file, options) => using(file, async (it) => bodiesOf(await outputOf(printGraph, it, options)));

describe("graph", () => {
  it("has the layout of function_graph", async () => {
    expect((await graph(PROGRAM)).split("\n").slice(1)).toEqual([
      "  100.000000 |   1)     app-10     |               |  main() {",
      "  100.000001 |   1)     app-10     |               |    parse() {",
      "  100.000002 |   1)     app-10     |   0.500 us    |      lex();",
      "  100.000003 |   1)     app-10     | + 20.000 us   |      lex(); /* unwound */",
      "  100.000024 |   1)     app-10     | + 23.000 us   |    } /* parse */",
      "  100.000025 |   1)     app-10     | + 25.000 us   |  } /* main */",
      "",
    ]);
  });

  it("narrows to a function, a depth and a duration", async () => {
    expect(await bodies(PROGRAM, { roots: ["pa*"], depth: 1 })).toEqual(["parse(); /* #0 */"]);
    expect(await bodies(PROGRAM, { roots: ["lex"] })).toEqual(["lex(); /* #0 */", "lex(); /* #1, unwound */"]);
    expect(await bodies(PROGRAM, { minDuration: "23us" })).toEqual(["main() {", "  parse();", "} /* main */"]);
  });

  it("shows errors whatever is selected, and marks guesses", async () => {
    expect(await bodies("0 +a, 1 gap 7, 2 +b, 3 -b", { roots: ["b"] })).toEqual([
      "/* trace error 7: Overflow packet */",
      "b(); /* #0 */",
    ]);
    expect(await bodies("0 +a, 1 -a unconfirmed, 2 -b")).toEqual([
      "a(); /* unconfirmed */",
      "} /* b (entry not seen) */",
    ]);
  });

  it("keeps lines short in a deep recursion, and control characters out of them", async () => {
    const lines = await bodies(Array.from({ length: 1000 }, (_, time) => [String(time), "+a\x1b"]));
    expect(lines[998].trim()).toBe("[998] a\\x1b() {");
    expect(lines[998].length).toBeLessThan(300);
  });

  it("counts instructions without time stamps", async () => {
    expect(await graph("0 +f, 40 -f, 40 +g, 41 -g", { minDuration: "2" }, { hasTime: false })).toMatch(
      / 40 insn \| {2}f\(\);\n$/,
    );
    await expect(graph(PROGRAM, { minDuration: "2us" }, { hasTime: false })).rejects.toThrow("number of instructions");
    await expect(graph(PROGRAM, { minDuration: "soon" })).rejects.toThrow("bad duration");
  });

  it("writes each length of call as the kernel does", async () => {
    const lengths = [0, 9999, 10_000, 10_001, 123_456_789, 2_500_000_000];
    const lines = await Promise.all(lengths.map((length) => graph(`1999999999 +f, ${1999999999 + length} -f`)));
    expect(lines.map((text) => text.split("\n")[1].split("|")[2].trim())).toEqual([
      "0.000 us",
      "9.999 us",
      "10.000 us",
      "+ 10.001 us",
      "@ 123456.7 us",
      "$ 2500000 us",
    ]);
    expect(await graph("1999999999 +f, 2000000000 +g, 2000000001 -g", { nanoseconds: true })).toMatch(
      /\n {2}101.999999999 .* f\(\) \{\n {2}102.000000000 .* g\(\);/,
    );
  });

  it("names a fiber wherever it runs, but only before a line of its own", async () => {
    const script = "0 +main, 1 switch 7, 1 +work, 2 switch 0, @1 3 +idle, @1 4 switch 7, @1 5 -work, 6 -main";
    expect((await bodies(script)).slice(0, 8)).toEqual([
      "main() {",
      "/* on another stack: stack 1 (work) */",
      "work() {",
      "idle() {",
      "/* on another stack: stack 1 (work) */",
      "} /* work (0.002 us untraced: on another stack) */",
      "/* on another stack: the thread's own */",
      "} /* main (0.001 us untraced: on another stack) */",
    ]);
    expect(await bodies(script, { roots: ["idle"], minDuration: 100 })).toEqual([]);
  });

  it("shortens long template names", async () => {
    const [line] = await bodies([["0", `+map<${"pair<int,int>,".repeat(9)}int>::at`]]);
    expect(line).toBe("map<...>::at(); /* still open */");
  });
});

describe("untraced time", () => {
  const timed = (packets) =>
    recordFlow({
      cpus: 1,
      code: "main: call f; syscall; f: call g; ret; g: syscall; .back: jz .out; .out: ret",
      packets,
    });
  const flow = timed((p) =>
    p
      .psb("main", { tsc: 1000 })
      .pgd()
      .tsc(3000)
      .pge(".back")
      .fup(".back")
      .pgd()
      .tsc(4000)
      .pge(".back")
      .tnt("TTT")
      .pgd(),
  );

  it("says what it was, also for the caller of a call that is left out", async () => {
    const remark = "3.000 us untraced: system call + interrupt or fault";
    expect(await recorded(flow, { roots: ["g"] })).toEqual([`g(); /* #0, ${remark} */`]);
    expect(await recorded(flow, { roots: ["f"], depth: 1 })).toEqual([`f(); /* #0, ${remark} */`]);
  });

  it("names both processors of a move", async () => {
    const lines = await recorded(SAMPLE_RECORDING, { roots: ["system_call"] });
    expect(lines.filter((line) => line.includes("system call + switched out from CPU 1 to 0"))).toHaveLength(1);
  });
});

describe("single calls", () => {
  it("count in the order of their entries, nested ones too", async () => {
    const script = "0 +f, 1 +f, 2 +g, 3 -g, 4 -f, 5 -f, 6 +f, 7 -f";
    expect(await bodies(script, { roots: ["f"], call: 1 })).toEqual(["f() { /* #1 */", "  g();", "} /* f (#1) */"]);
    expect(await bodies(script, { roots: ["f"], call: 2 })).toEqual(["f(); /* #2 */"]);
  });

  it("the slowest are those that latency lists, however the work is cut", async () => {
    const { slowest } = await using(SAMPLE_RECORDING, (it) => latencyOf(it, { functions: ["lookup"], slowest: 2 }));
    const wanted = slowest.map(({ ordinal }) => `lookup(); /* #${ordinal} */`).sort();
    for (const windowBytes of [undefined, 64]) {
      expect(
        await recorded(SAMPLE_RECORDING, { roots: ["lookup"], slowest: 2, depth: 1, windowBytes, jobs: 1 }),
      ).toEqual(wanted);
    }
  });

  it("show what PTWRITE wrote inside them", async () => {
    const flow = recordFlow({
      code: "main: call f; syscall; f: call g; ret; g: ptwrite; ret",
      packets: (p) => p.psb("main").ptw(0xfedcba9876543210n, { ip: true }).fup("g").tnt("TT").pgd(),
    });
    expect(await recorded(flow, { roots: ["f"] })).toEqual([
      "f() { /* #0 */",
      "  g() {",
      "    /* ptwrite 0xfedcba9876543210 */",
      "  } /* g */",
      "} /* f (#0, ptwrite 0xfedcba9876543210) */",
    ]);
  });

  it.each([
    [["--call", "0"], "--call needs a function, given with -G"],
    [["-G", "lookup", "--call", "8"], "there is no call 8: those of lookup are 0 to 7"],
    [["-G", "lookup", "--call", "1", "--slowest", "1"], "not both"],
  ])("%j is refused", (flags, message) => {
    const { status, stderr } = itrace(["graph", ...input(SAMPLE_RECORDING), ...flags]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});

it("--lines gives the line of the source that makes each call", async () => {
  const lines = await recorded(SAMPLE_RECORDING, { roots: ["handle_request"], depth: 2, lines: true });
  const calls = lines.flatMap((line) => /(\w+)\(\).*?([\w.]+\.c):(\d+)/.exec(line)?.slice(1).join(" ") ?? []);
  expect(calls.length).toBeGreaterThan(8);
  for (const [name, file, line] of [...new Set(calls)].map((call) => call.split(" "))) {
    expect(readFileSync(`samples/source/${file}`, "utf8").split("\n")[Number(line) - 1]).toMatch(
      new RegExp(`(${name}|handlers\\[.*\\])\\(`),
    );
  }
});
