import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { generateRecording } from "../../bench/generate.js";
import { BUILT_LIBRARY, COMMAND, input, itrace } from "../../support/itrace.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const recording = generateRecording(temporaryFolder(), { bytes: 400_000 });
const expected = itrace([...input(recording), "--itrace=c", "-F", "ip,sym", "--jobs", "1"]).stdout;

function underCap(kilobytes: number, args: string[]) {
  const script = `ulimit -v ${kilobytes} && exec "$@"`;
  return spawnSync("sh", ["-c", script, "sh", process.execPath, ...args], { encoding: "utf8", maxBuffer: 1 << 28 });
}

/** Tiny windows make it worth its while to start as many workers as it may. */
const PROGRAM = `
  const { openRecording } = await import(${JSON.stringify(BUILT_LIBRARY)});
  const recording = await openRecording(process.argv[1], { symfs: process.argv[2] });
  await recording.print(1, { itrace: "c", fields: "ip,sym", jobs: 64, windowBytes: 4096 });`;

test.each([
  ["a few workers without WebAssembly", 3_000_000, []],
  ["more of them", 8_000_000, []],
  ["one WebAssembly memory", 13_000_000, []],
  ["a few small WebAssembly memories", 8_000_000, ["--disable-wasm-trap-handler"]],
])("64 jobs of the library run under a cap with room for %s", (_room, kilobytes, flags) => {
  const run = underCap(kilobytes, [...flags, "--input-type=module", "-e", PROGRAM, recording.path, recording.symfs]);
  expect([run.status, run.stderr]).toEqual([0, ""]);
  expect(run.stdout === expected).toBe(true);
});

test("so do those of the command", () => {
  const large = generateRecording(temporaryFolder(), { bytes: 40_000_000 });
  const { status, stdout, stderr } = underCap(2_500_000, [COMMAND, ...input(large), "--itrace=e", "--jobs", "64"]);
  expect([status, stdout, stderr]).toEqual([0, "", ""]);
});
