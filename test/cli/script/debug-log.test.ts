import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { input, itrace, linesOf, textOf } from "../../support/itrace.js";
import { recordFlow } from "../../support/record-flow.js";
import { recordProgram } from "../../support/script.js";

const code = "main: nop; jz main; syscall";
const recording = recordFlow({ code, packets: (p) => p.psb("main").tnt("TN").pad(2).pgd() });
const LOG = `# queue 0, thread 1000
00000000  PSB
00000010  MODE.Exec IF:0 64
00000012  FUP 0x401000
            thread 1000/1000 demo
00000017  PSBEND
00000019  TNT TN (2)
            jcc 401001 => 401000
0000001c  TIP.PGD no ip
            tr end syscall 401007 => 0
`;

test("d writes packets and all branches to intel_pt.log, and leaves the output as it is", async () => {
  const { stdout } = itrace([...input(recording), "--itrace=cd-a"], { cwd: recording.folder });
  expect(readFileSync(join(recording.folder, "intel_pt.log"), "utf8")).toBe(LOG);
  expect(stdout).toBe(await textOf(recording, { itrace: "c" }));
});

test("+o prints it instead, but never into a perf.data", async () => {
  expect(await textOf(recording, { itrace: "d+o-a" })).toBe(LOG);
  const { status, stderr } = itrace(["inject", "-i", recording.path, "-o", "out", "--itrace=bd+o"], {
    cwd: recording.folder,
  });
  expect([status === 0, existsSync(join(recording.folder, "out"))]).toEqual([false, false]);
  expect(stderr).toContain("d+o");
});

test("+e keeps only the last 16 KiB before each error", async () => {
  const packets = (p) => p.psb("main").tnt("T".repeat(6000)).ovf().fup("main").tnt("N").pgd();
  const log = await textOf(recordFlow({ code, packets }), { itrace: "d+o+e" });
  expect(log.length).toBeGreaterThan(16_000);
  expect(log.length).toBeLessThan(16_500);
  expect(log).toMatch(/^# queue 0.*\n( {12}jcc|\w{8} {2}TNT).*OVF\n +error 7 at 401000: Overflow packet\n$/s);
  expect(await textOf(recording, { itrace: "d+o+e" })).toBe("");
});

const program = recordProgram({ encoding: { psbBytes: 64 } });

test("records are those of the time range, or with +a all of them", async () => {
  const count = async (itrace: string, time?: string) =>
    linesOf(await textOf(program, { itrace, time })).filter((line) => line.includes(" bytes, cpu ")).length;
  const all = await count("d+o");
  expect(await count("d+o", "50%-100%")).toBeLessThan(all);
  expect(await count("d+o+a", "50%-100%")).toBe(all);
  expect(await count("d+o-a")).toBe(0);
});

test("each packet and branch is logged once, however the work is cut", async () => {
  const lines = async (windowBytes?: number) =>
    linesOf(await textOf(program, { itrace: "d+o-a", windowBytes, jobs: 2 }))
      .filter((line) => /TNT|TIP|=>/.test(line))
      .sort();
  const whole = await lines();
  expect(whole.length).toBeGreaterThan(1000);
  expect(await lines(100)).toEqual(whole);
});
