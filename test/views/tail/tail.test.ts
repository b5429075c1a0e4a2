import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { printTail, type TailOptions, tailOf } from "../../../src/index.js";
import { callStack } from "../../../src/testing/model/interpreter.js";
import { generateRecording } from "../../bench/generate.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { captured, input, itrace, SAMPLE_RECORDING, using } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordScenario, scenarios } from "../../support/scenarios.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { lacks } from "../../support/tools.js";
import { recordCompiled } from "../compiled.js";

const tail = (recorded, options: TailOptions = {}) =>
  using(recorded, (it) => tailOf(it, { jobs: 1, ...options }), options);
const textOf = (recorded, options = {}) =>
  using(recorded, (it) => captured((to) => printTail(it, to, { jobs: 1, ...options }))).then(String);
const hex = (address: bigint) => `0x${address.toString(16)}`;
const places = (frames) => frames.map(({ sym, offset }) => (offset ? `${sym}+${offset}` : sym)).join(" ");

test("each thread has its true stack and last instructions, wherever the work is cut", async () => {
  let deepest = 0;
  const cuts = fc.constantFrom(undefined, 1, 300);
  const property = fc.asyncProperty(scenarios({ instructions: 400 }), cuts, async (scenario, windowBytes) => {
    const recorded = recordScenario(scenario);
    const { threads } = await tail(recorded, { last: ["instructions"], count: 60, windowBytes });
    expect(threads.map(({ tid }) => tid).sort()).toEqual(recorded.threads.map(({ tid }) => tid).sort());
    for (const { tid, steps } of recorded.threads) {
      const found = threads.find((thread) => thread.tid === tid);
      const last = steps.at(-1);
      const ran = steps.filter(({ kind }) => kind !== "async").map(({ ip }) => hex(ip));
      expect(found.ending).toBe(last.kind === "async" ? "interrupted" : "system-call");
      expect(found.instructions.map(({ address }) => address)).toEqual(ran.slice(-60));
      const wanted = [last.ip, ...callStack(last).map(({ returnAddress }) => returnAddress)].map(hex);
      // Without time stamps a forked process starts in mid-stack.
      expect(found.stack.map(({ address }) => address)).toEqual(
        found.isStackWhole ? wanted : wanted.slice(0, found.stack.length),
      );
      if (found.isStackWhole) deepest = Math.max(deepest, wanted.length);
    }
    const times = threads.map(({ time }) => Number(time));
    expect(times).toEqual(times.toSorted((a, b) => b - a));
  });
  await fc.assert(property, fuzzRuns(40));
  expect(deepest).toBeGreaterThan(3);
});

describe("a crash", () => {
  const crash = recordFlow({
    code: "main: call setup; call work; syscall   setup: call leaf; ret   work: call leaf; nop; bad: ret   leaf: ret",
    cpus: 1,
    packets: (p) => p.psb("main", { tsc: 1000 }).tnt("TTT").fup("work+5").pgd(),
    records: (file) => file.exit({ time: 5000 }),
  });

  test("has the instruction that did not complete, and the calls nested as they were", async () => {
    const [thread] = (await tail(crash)).threads;
    expect(thread).toMatchObject({
      ending: "interrupted",
      exited: true,
      time: "1000",
      instruction: { address: "0x401017", text: "nop" },
      isStackWhole: true,
    });
    expect(places(thread.stack)).toBe("work+5 main+10");
    expect(thread.calls.map((call) => `${call.depth} ${call.function} ${call.open} ${places([call.from])}`)).toEqual([
      "0 setup false main+5",
      "1 leaf false setup+5",
      "0 work true main+10",
      "1 leaf false work+5",
    ]);
  });

  test("reads well", async () => {
    expect(await textOf(crash, { count: 2 })).toMatchInlineSnapshot(`
      "demo 1000/1000 on CPU 0 at 0.000001000 died at an instruction that did not complete:
          401017  nop

        stack, innermost first
          #0  work+0x5  demo
          #1  main+0xa  demo

        last 2 calls, oldest first
          0.000001000  work (open)  from main+0xa
          0.000001000    leaf       from work+0x5

        last 2 lines, oldest first
          0.000001000  work+0x0  demo
          0.000001000  leaf+0x0  demo
      "
    `);
  });

  test("has not happened yet at an earlier time", async () => {
    expect((await tail(crash, { time: ",0.000002" })).threads).toMatchObject([{ exited: false }]);
  });

  test("with the kernel traced ends in the program, and not in the kernel's burial of it", async () => {
    const flow = {
      code: "main: call f; syscall   f: nop; nop; ret",
      kernelCode: "fault: call do_exit; iret   do_exit: jz do_exit; jmp *",
      cpus: 1,
      packets: (p) => p.psb("main", { tsc: 1000 }).fup("f+1").tip("fault").tnt("TT"),
    };
    const [dead] = (await tail(recordFlow({ ...flow, records: (file) => file.exit({ time: 5000 }) }))).threads;
    expect([dead.ending, places(dead.stack), dead.calls.at(-1).function]).toEqual(["interrupted", "f+1 main+5", "f"]);
    const [alive] = (await tail(recordFlow(flow))).threads;
    expect([alive.ending, places(alive.stack)]).toEqual(["running", "do_exit fault+5 f+1 main+5"]);
  });
});

test("a handler's caller is the instruction that was interrupted, even the first of its function", async () => {
  const recorded = recordFlow({
    code: "main: call f; syscall   f: nop; ret   handler: nop; syscall",
    packets: (p) => p.psb("main").fup("f").pgd().pge("handler").pgd(),
  });
  expect(places((await tail(recorded)).threads[0].stack)).toBe("handler+1 f main+5");
});

test("a call that never returns belongs to its own function, and not to the next", async () => {
  const recorded = recordFlow({
    code: "main: call die   next: ret   die: syscall",
    packets: (p) => p.psb("main").pgd(),
  });
  expect(places((await tail(recorded)).threads[0].stack)).toBe("die main+5");
});

test.each(["f", "f+1"])("a snapshot that starts at %s says that callers are missing", async (start) => {
  const recorded = recordFlow({ code: "f: nop; jz f; ret", snapshot: true, packets: (p) => p.psb(start).tnt("T") });
  expect((await tail(recorded)).threads).toMatchObject([{ ending: "running", exited: false, isStackWhole: false }]);
});

test("lost trace is marked among the steps, and the calls that were open across it are unconfirmed", async () => {
  const recorded = recordFlow({
    code: "main: call f; syscall   f: nop; jz f; call g; ret   g: jz g; ret",
    packets: (p) => p.psb("main").tnt("T").ovf().fup("f+1").tnt("NT"),
  });
  const [{ lines, stack }] = (await tail(recorded, { last: ["lines"] })).threads;
  expect(lines.map(({ sym, gapAfter }) => `${sym} ${gapAfter}`)).toEqual([
    "main false",
    "f true",
    "f false",
    "g false",
  ]);
  expect(stack.map(({ sym, unconfirmed = false }) => `${sym} ${unconfirmed}`)).toEqual([
    "g false",
    "f false",
    "main true",
  ]);
});

test("a long recursion takes a few lines", async () => {
  const code = "main: call f; syscall   f: jz done; call f; ret; done: syscall";
  const recorded = recordFlow({
    code,
    packets: (p) =>
      p
        .psb("main")
        .tnt(`${"N".repeat(40)}T`)
        .pgd(),
  });
  expect(await textOf(recorded, { last: [] })).toMatch(/#1 +f\+0xb .*\n +\(the same, 39 more times\)\n +#41 +main/);
});

describe("of a large recording", () => {
  const recorded = generateRecording(temporaryFolder(), { bytes: 2_000_000, cpus: 2, threads: 3 });

  test("the last steps are the same without the stack, and then little is decoded", async () => {
    const whole = await tail(recorded);
    let [planned, decoded] = [0, 0];
    const quick = await using(recorded, (recording) => {
      const reduce = recording.reduce.bind(recording);
      const bytesOf = (windows) => windows.reduce((sum, { bytes }) => sum + bytes, 0);
      recording.reduce = (reducer, settings, options, choose) =>
        reduce(reducer, settings, options, (windows) => {
          const chosen = choose(windows);
          [planned, decoded] = [bytesOf(windows), decoded + bytesOf(chosen)];
          return chosen;
        });
      return tailOf(recording, { stack: false, jobs: 1, windowBytes: 20_000 });
    });
    const steps = ({ threads }) => threads.map(({ tid, calls, lines }) => ({ tid, calls, lines }));
    expect([steps(quick).length, steps(quick)]).toEqual([3, steps(whole)]);
    expect(decoded).toBeLessThan(planned / 5);
  });

  test("workers give the same", async () => {
    const options = { windowBytes: 20_000, count: 2000 };
    expect(await tail(recorded, { ...options, jobs: 2 })).toEqual(await tail(recorded, options));
  });
});

test.skipIf(lacks("gcc", "clang-16")).each(["gcc", "clang-16"])(
  "lines and inlined frames are those of %s",
  async (compiler) => {
    const source = [
      "volatile int sink;",
      "static inline __attribute__((always_inline)) void store(void) {",
      "  sink = 2;",
      "}",
      "__attribute__((noinline)) void work(void) {",
      "  sink = 1;",
      "  store();",
      "  sink = 3;",
      "}",
      "int main(void) {",
      "  work();",
      "  return sink - 3;",
      "}",
    ].join("\n");
    const [thread] = (await tail(recordCompiled("program", source, `${compiler} -g`, "work"), { count: 2 })).threads;
    const spelled = (frames) => frames.map(({ sym, srcline, inlined }) => `${sym} ${srcline} ${inlined}`);
    expect(spelled(thread.stack)).toEqual([
      "store program.c:3 true",
      "work program.c:7 false",
      "main program.c:11 false",
    ]);
    expect(thread.lines.map((line) => line.source)).toEqual(["work();", "sink = 1;"]);
  },
);

test.each([[{ count: 0 }], [{ count: 1e6 }], [{ last: ["words"] }]])("%j is refused", async (options) => {
  const recorded = recordFlow({ code: "main: syscall", packets: (p) => p.psb("main").pgd() });
  await expect(tail(recorded, options)).rejects.toMatchObject({ code: "USAGE" });
});

test("the command lists what its flags ask for", () => {
  const { stdout } = itrace(["tail", ...input(SAMPLE_RECORDING), "--instructions", "-n", "3", "--no-stack", "--json"]);
  const [{ instructions, calls, ending, isStackWhole }] = JSON.parse(stdout).threads;
  expect([instructions.length, instructions[2].text, calls, ending, isStackWhole]).toEqual([
    3,
    "syscall",
    undefined,
    "system-call",
    false,
  ]);
});
