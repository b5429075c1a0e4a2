import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { generateRecording } from "../bench/generate.js";
import { kindOf } from "../support/flow-notation.js";
import { fuzzRuns } from "../support/fuzz.js";
import { eventsOf, linesOf, textOf } from "../support/itrace.js";
import { hasPerf, perf, perfBranches } from "../support/perf.js";
import { recordScenario, scenarios } from "../support/scenarios.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const script = ({ path, symfs }, ...args: string[]) => perf(["script", "-i", path, "--symfs", symfs, ...args]);

describe.skipIf(!hasPerf)("stock perf", () => {
  const program = recordScenario({
    processes: [
      {
        program:
          "main: call * work g; jnz main times=100; syscall exit   work: jz .out; call g; .out: ret   g: syscall; ret",
        shared: true,
        base: 0x7f12_3456_7000n,
      },
    ],
    machine: { cpus: 1, switchChance: 0.1 },
  });

  test("gives each thread the same branches at the same times", async () => {
    // perf rounds CYC times to a double, and ignores them between a lone TSC and the next MTC.
    const property = fc.asyncProperty(scenarios({ encoding: { cyc: false } }), async (scenario) => {
      const recording = recordScenario(scenario);
      const events = await eventsOf(recording, { itrace: "be" });
      const ours = events.map((event) => ({ ...event, kind: kindOf(event), from: event.ip, to: event.addr }));
      const theirs = perfBranches(recording).branches;
      // Now and then perf gives the time of a PSB to the direct branches that lead up to it.
      const hasLaterPsbs = scenario.machine?.encoding?.psbBytes !== 16384;
      const spell = ({ kind, from, to, time = 0n }) =>
        `${kind} ${from} ${to} ${hasLaterPsbs && (kind === "call" || kind === "jmp") ? "" : time}`;
      const byThread = (branches) => branches.toSorted((a, b) => a.tid - b.tid).map(spell);
      expect(byThread(ours)).toEqual(byThread(theirs));
    });
    await fc.assert(property, fuzzRuns(20));
  });

  test.each([
    ["cr", undefined],
    ["b", "+flags"],
    ["c", "comm,pid,tid,cpu,time,period,event,flags,ip,addr,sym,symoff,dso"],
    ["i13i", "-period,-event,-dso"],
    ["i13i", undefined],
    ["i13il4", "ip,brstack"],
  ])("prints the same text for --itrace=%s -F %s", async (itrace, fields) => {
    const theirs = script(program, `--itrace=${itrace}`, "--ns", ...(fields ? ["-F", fields] : []));
    expect(await textOf(program, { itrace, fields, nanoseconds: true, returnEvent: false })).toBe(theirs);
  });

  test("keeps the same lines for -S", async () => {
    const theirs = script(program, "--itrace=b", "-S", "work,main");
    expect(await textOf(program, { itrace: "b", symbols: ["work", "main"] })).toBe(theirs);
  });

  const recording = generateRecording(temporaryFolder(), { bytes: 300_000, cpus: 2, threads: 3, switches: 400 });

  test("gives each thread the same calls and returns in a trace of many buffers and windows", async () => {
    const fields = "tid,cpu,time,flags,ip,addr";
    const byThread = (text: string) =>
      linesOf(text)
        .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))
        .join("\n");
    const ours = await textOf(recording, { itrace: "cre", fields, nanoseconds: true, windowBytes: 100_000 });
    expect(byThread(ours)).toBe(byThread(script(recording, "--itrace=cre", "--ns", "-F", fields)));
  });

  describe("takes as many samples by time, within 5%", () => {
    test.each(["i100ns", "i1us", "i10us", "i500t", "i4096t"])("%s", async (itrace) => {
      const theirs = linesOf(script(recording, `--itrace=${itrace}`, "-F", "tid")).length;
      const ours = linesOf(await textOf(recording, { itrace, fields: "tid" })).length;
      expect(theirs).toBeGreaterThan(50);
      expect(Math.abs(ours / theirs - 1)).toBeLessThan(0.05);
    });
  });
});
