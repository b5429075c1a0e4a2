// The command lines that other tools give to perf.

import { describe, expect, test } from "vitest";
import { linesOf } from "../../support/itrace.js";
import { hasPerf, perf } from "../../support/perf.js";
import { expectLikePerf, inject, perfScript, recordBusyProgram, recordProgram, script } from "../../support/script.js";

const recording = recordProgram();
const perThread = recordProgram({ perThread: true });
const busy = recordBusyProgram();

/** The set of stacks that stackcollapse-perf makes of this text. */
const foldedStacks = (text: string) =>
  new Set(
    text
      .split("\n\n")
      .filter(Boolean)
      .map((sample) => {
        const [head, ...frames] = sample.split("\n");
        const names = frames.map((frame) => /^\t *[0-9a-f]+ (\w+)\+0x[0-9a-f]+ \(\S+\)$/.exec(frame)?.[1]);
        return [/^(\S+) +\d+ \[\d+\] +[\d.]+: +\d+ instructions:\w+: $/.exec(head)?.[1], ...names.reverse()].join(";");
      }),
  );

describe.skipIf(!hasPerf)("in place of perf", () => {
  test.each([
    ["per processor", recording],
    ["per thread", perThread],
  ])("magic-trace gets the same bytes, %s", (_, recorded) => {
    expectLikePerf(recorded, "--ns --itrace=bep -F pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period");
  });

  test("BOLT gets the same branch stacks and mappings", () => {
    expectLikePerf(perThread, "-F pid,brstack --itrace=i100il64");
    expectLikePerf(perThread, "--show-mmap-events --no-itrace");
    expectLikePerf(perThread, "--show-task-events --no-itrace");
  });

  test("AutoFDO gets a stripped file with the same branch stacks", () => {
    const theirs = { ...busy, path: `${busy.path}.perf` };
    const letters = "--itrace=i100ile";
    const fields = "--show-switch-events --show-mmap-events -F tid,ip,brstack";
    perf(["inject", "-i", busy.path, "-o", theirs.path, letters, "--strip"]);
    const ours = perfScript(inject(busy, `${letters} --strip`), fields);
    expect(linesOf(ours).filter((line) => line.includes("PERF_RECORD"))).toEqual(
      linesOf(perfScript(theirs, fields)).filter((line) => line.includes("PERF_RECORD")),
    );
    expect(ours).toBe(perfScript(busy, `${letters} --show-mmap-events -F tid,ip,brstack`));
    expect(perfScript(inject(busy, letters), fields)).toContain("PERF_RECORD_SWITCH");
    expect(perfScript(inject(busy, "--itrace=i100usle --strip"), "-F event,brstack")).toMatch(/instructions.* 0x/);
  });

  test("FlameGraph gets the same stacks", () => {
    const stacks = foldedStacks(script(busy, "--itrace=i7ig"));
    expect(stacks).toContain("program0;main;outer;inner;leaf");
    const timed = foldedStacks(script(busy, "--itrace=i100usg"));
    expect(timed.size).toBeGreaterThan(0);
    for (const stack of timed) expect(stacks).toContain(stack);
    expect([...foldedStacks(perfScript(busy, "--itrace=i7ig"))]).toEqual(expect.arrayContaining([...stacks]));
  });

  test("perf report finds the same profile in an injected file", () => {
    const report = (path: string, ...args: string[]) =>
      perf(["report", "-i", path, "--symfs", recording.symfs, "--stdio", "-q", "-n", "--sort", "sym", ...args]);
    const ours = linesOf(report(inject(recording, "--itrace=i10i").path));
    expect(ours.join()).toMatch(/leaf/);
    expect(ours).toEqual(linesOf(report(recording.path, "--itrace=i10i")));
  });
});
