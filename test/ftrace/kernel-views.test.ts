import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ItraceError } from "../../src/base/errors.js";
import { exportCalls, printGraph, profileOf } from "../../src/index.js";
import { openKernelTrace, traceKernel } from "../../src/library/kernel-trace.js";
import { fuzzRuns, mutationsOf } from "../support/fuzz.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { listOf, outputOf } from "../views/call-events.js";
import { makeTracefs, removeTracefs, stateOf } from "./support/stand-in.js";

const GRAPH = `\
   12.000010 |   0)    cat-130     |               |  ksys_read() {
   12.000011 |   0)    cat-130     |               |    vfs_read() {
   12.000012 |   0)    cat-130     |   0.250 us    |      rw_verify_area();
   12.000013 |   0)    cat-130     | + 20.125 us   |      schedule();
   12.000034 |   0)    cat-130     | + 23.500 us   |    } /* vfs_read */
   12.000035 |   0)    cat-130     | + 25.000 us   |  } /* ksys_read */
`;

const textOf = (text, filters = {}) => openKernelTrace(Readable.from([Buffer.from(text)]), filters);
const brief = async (text, options = {}, filters = {}) =>
  (await listOf(textOf(text, filters).calls(options))).map(
    (call) =>
      `${call.function.name}<${call.caller?.name ?? ""} ${call.duration}/${call.self} ${call.inferred ? "inferred " : ""}${call.ending}`,
  );

describe("saved text", () => {
  it("is printed again as the kernel printed it", async () => {
    expect(String(await outputOf(printGraph, textOf(GRAPH))).replace(/^#.*\n/, "")).toBe(GRAPH);
  });

  it("reads the same when pasted with no-break spaces or colours", async () => {
    const pasted = GRAPH.replaceAll("  ", "\u00a0 ").replace("schedule", "\x1b[1;31m$&\x1b[0m");
    expect(await brief(pasted)).toEqual(await brief(GRAPH));
  });

  it("is narrowed by function, time and thread", async () => {
    expect(await brief(GRAPH, {}, { functions: ["*_read", "sched*"], excludedFunctions: ["vfs_*"] })).toEqual([
      "schedule<ksys_read 20125/20125 returned",
      "ksys_read< 25000/4875 returned",
    ]);
    expect(await brief(GRAPH, { time: "12.000013,12.000034" })).toEqual([
      "schedule<vfs_read 20125/20125 returned",
      "vfs_read<ksys_read 20125/0 inferred open",
      "ksys_read< 20125/0 inferred open",
    ]);
    expect(await brief(GRAPH, { tids: [131] })).toEqual([]);
  });

  it("has a gap where events are lost, which no later caller reaches across", async () => {
    const text = GRAPH.replace(/.*schedule.*\n/, "CPU:0 [LOST 9 EVENTS]\n$&");
    expect(await brief(text)).toContain("vfs_read<ksys_read 1250/1000 gap");
    const folded = String(await outputOf(exportCalls, textOf(text), { format: "folded", weight: "calls" }));
    expect(folded).toContain("cat;ksys_read;vfs_read;rw_verify_area 1\ncat;ksys_read;vfs_read;schedule 1\n");
    expect((await profileOf(textOf(text))).summary.notices).toEqual([expect.stringContaining("lost 9 events")]);
  });

  it("keeps apart the calls of a trace that has only exits", async () => {
    const exits = ["1.000100", "1.000300"].map((time) => `    ${time} |   0) + 50.000 us   |  } /* schedule */\n`);
    expect(await brief(exits.join(""))).toEqual(["schedule< 50000/50000 returned", "schedule< 50000/50000 returned"]);
  });

  it("of the function tracer names callers, and has no durations", async () => {
    const text = "            true-140     [000]     15.891486: vfs_open <-path_openat\n";
    expect(String(await outputOf(printGraph, textOf(text)))).toContain(
      "|               |  vfs_open(); /* <-path_openat */",
    );
    expect((await profileOf(textOf(text))).functions).toMatchObject([{ name: "vfs_open", calls: 1, max: null }]);
  });

  it("gives sound calls or a clear error, however it is damaged", async () => {
    await fc.assert(
      fc.asyncProperty(mutationsOf(Buffer.from(`${GRAPH}CPU:0 [LOST 9 EVENTS]\n${GRAPH}`)), async (bytes) => {
        try {
          for await (const call of textOf(bytes).calls())
            expect(call.start >= 0n && call.end >= call.start && call.self >= 0).toBe(true);
          await outputOf(exportCalls, textOf(bytes), { format: "perfetto" });
        } catch (error) {
          if (!(error instanceof ItraceError)) throw error;
        }
      }),
      fuzzRuns(300),
    );
  });
});

it("a live trace feeds a view, and leaves nothing behind", async () => {
  const tracefs = makeTracefs();
  const before = stateOf(tracefs);
  const trace = traceKernel({ tracefs, command: ["sh", "-c", "exit 3"] });
  expect((await profileOf(trace)).functions).toMatchObject([{ name: "vfs_read", total: 1000 }]);
  expect([trace.commandExit?.code, stateOf(tracefs)]).toEqual([3, before]);
  removeTracefs(tracefs);
});

describe("the command", () => {
  const file = `${temporaryFolder()}/trace.txt`;
  writeFileSync(file, GRAPH);
  const itrace = (...words) =>
    spawnSync(process.execPath, ["dist/itrace.cjs", ...words], { encoding: "utf8", input: GRAPH });

  it("applies -G and the depth itself", () => {
    const { stdout } = itrace("ftrace", "trace", "--input", file, "-G", "vfs_read", "--graph-opts", "depth=1");
    expect(stdout.split("\n").slice(1)).toEqual([
      expect.stringMatching(/23.500 us +\| {2}vfs_read\(\); \/\* #0 \*\/$/),
      "",
    ]);
  });

  it("shows the callers of a slow call", () => {
    expect(itrace("ftrace", "latency", "-i", "-", "-T", "schedule").stdout).toContain(
      "    schedule\n    vfs_read\n    ksys_read\n",
    );
  });

  it("exports saved text, but not over it", () => {
    expect(itrace("export", file, "--format", "folded").stdout).toContain("cat;ksys_read;vfs_read;schedule 20125\n");
    expect(itrace("export", file, "--format", "folded", "-o", file).status).not.toBe(0);
    expect(readFileSync(file, "utf8")).toBe(GRAPH);
  });

  it.each(["--raw", "--symfs", "--kallsyms"])("refuses %s, which means nothing for text", (flag) => {
    expect(itrace("profile", file, flag, file)).toMatchObject({ status: 2, stderr: expect.stringContaining(flag) });
  });

  it.each([
    [["latency"], "give -T"],
    [["trace", "--graph-opts", "deep"], "expected depth=N"],
    [["trace", "--", "ls"], "no command to run"],
    [["trace", "-a"], "cannot be used with"],
  ])("refuses %j with saved text", ([name, ...words], message) => {
    expect(itrace("ftrace", name, "-i", file, ...words)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
