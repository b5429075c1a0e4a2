import { describe, expect, test } from "vitest";
import { eventsOf, linesOf, textOf } from "../../support/itrace.js";
import { hasPerf } from "../../support/perf.js";
import { recordFlow } from "../../support/record-flow.js";
import { expectLikePerf, inject, perfScript, recordProgram, script } from "../../support/script.js";

const loop = (cyc_thresh = 0) =>
  recordFlow({
    code: "main: nop; nop; jz main; nop; jmp *",
    terms: { cyc: true, cyc_thresh },
    packets: (p) =>
      p.psb("main").cyc(6).tnt("TT").cyc(9).tnt("N").tip("main").cyc(4).pip(0x1000n).tnt("T").cyc(5).tnt("T"),
  });
const withCyc = recordProgram({ encoding: { cyc: true, psbBytes: 64 } });
const withMtc = recordProgram({ encoding: { cyc: false, psbBytes: 64 } });
const ratios = (text: string) =>
  linesOf(text)
    .map((line) => /\((\d+\/\d+)\)/.exec(line)?.[1] ?? "-")
    .join(" ");

describe("ipc", () => {
  test("a branch has it where a CYC times that branch", async () => {
    expect(ratios(await textOf(loop(), { itrace: "b", fields: "ip,ipc" }))).toBe("3/6 - - 11/13 3/5");
  });

  test("with a threshold, only a CYC right before its packet does", async () => {
    expect(ratios(await textOf(loop(1), { itrace: "b", fields: "ip,ipc" }))).toBe("3/6 - - - 14/18");
  });

  test("with A, any branch after new cycles has it", async () => {
    expect(ratios(await textOf(loop(), { itrace: "bA", fields: "ip,ipc" }))).toBe("3/6 - 8/9 3/4 3/5");
  });

  test("the cycles between an overflow and the start of tracing do not count", async () => {
    const packets = (p) => p.psb("main").cyc(6).tnt("T").ovf().cyc(900).pge("main").cyc(5).tnt("T");
    const recording = recordFlow({ code: "main: nop; jz main", terms: { cyc: true }, packets });
    expect(ratios(await textOf(recording, { itrace: "b", fields: "ip,ipc" }))).toBe("2/6 - 2/5");
  });

  test("it is a member in JSON", async () => {
    const lines = linesOf(await textOf(loop(), { itrace: "b", fields: "period,ipc", json: true }));
    expect(lines.slice(0, 2).map((line) => JSON.parse(line))).toEqual([
      { period: 1, ipc: { instructions: 3, cycles: 6 } },
      { period: 1 },
    ]);
  });

  test.each([
    ["CYC", withCyc],
    ["MTC", withMtc],
  ])("from %s packets, it does not depend on where the work is cut", async (_, recording) => {
    for (const itrace of ["bi7iy", "crA", "bZ"]) {
      const whole = await textOf(recording, { itrace, fields: "+ipc" });
      expect(whole).toContain("IPC");
      expect(await textOf(recording, { itrace, fields: "+ipc", windowBytes: 100, jobs: 2 })).toBe(whole);
    }
  });

  test("an injected file has it with A or y, and not otherwise", () => {
    const fields = "-F event,ip,addr,ipc";
    expect(script(inject(withCyc, "--itrace=bAy9i"), fields)).toBe(script(withCyc, `--itrace=bAy9i ${fields}`));
    expect(script(inject(withCyc, "--itrace=b"), fields)).not.toContain("IPC");
  });
});

describe("y", () => {
  test("its periods are the cycles since the last sample, under an id of its own", async () => {
    const events = await eventsOf(loop(), { itrace: "y1ii" });
    const cycles = events.filter(({ event }) => event === "cycles");
    expect(cycles.map(({ period }) => period)).toEqual([6, 9, 4, 5]);
    expect(new Set(events.map(({ id }) => id)).size).toBe(2);
  });

  test("it needs no i, and takes call chains", async () => {
    const events = await eventsOf(withMtc, { itrace: "y10ig" });
    expect(new Set(events.map(({ event }) => event))).toEqual(new Set(["cycles"]));
    expect(events.some(({ callchain }) => callchain && callchain.length > 1)).toBe(true);
  });
});

describe.skipIf(!hasPerf)("stock perf", () => {
  test.each(["b", "bA", "i1i"])("prints the same IPC for %s", (letters) => {
    for (const recording of [loop(1), withCyc, withMtc])
      expectLikePerf(recording, `--itrace=${letters} -F ip,addr,ipc`);
  });

  test("puts it in the same place among the fields", () => expectLikePerf(loop(), "--itrace=bi1i -F +ipc,+insn"));

  test("reads injected cycles", () => {
    const fields = "-F tid,period,event,ip";
    const printed = perfScript(inject(withCyc, "--itrace=y1i"), fields);
    expect(printed).toContain("cycles:u:");
    expect(printed).toBe(script(withCyc, `--itrace=y1i ${fields}`));
  });
});
