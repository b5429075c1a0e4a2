import { expect } from "vitest";
import type { MachineOptions } from "../../src/testing/model/machine.js";
import { itrace, type Recorded } from "./itrace.js";
import { perf } from "./perf.js";
import { recordScenario } from "./scenarios.js";

const PROGRAM = `
  main: call outer; syscall; call outer; jmp.s again; again: call leaf; jz again; jmp main
  outer: push; call inner; call leaf; pop; ret
  inner: nop; call leaf; jnz inner; ret
  leaf: nop; nop; ret`;

function record(program: string, limit: number, machine: MachineOptions) {
  const encoding = { ticksPerInstruction: 400, mtcPeriod: 3, ...machine.encoding };
  return recordScenario({ processes: [{ program, threads: [{ limit }] }], machine: { ...machine, encoding } });
}

/** One process that takes turns on two processors. */
export const recordProgram = (machine: MachineOptions = {}, limit = 3000) => record(PROGRAM, limit, machine);

/** The same for half a millisecond without a system call, in which periods of time go by. */
export const recordBusyProgram = () => record(PROGRAM.replace("syscall;", ""), 3000, { cpus: 1 });

const scriptArgs = ({ path, symfs }: Recorded, args: string) => [
  ...["script", "-i", path],
  ...(symfs ? ["--symfs", symfs] : []),
  ...args.split(" ").filter(Boolean),
];

export const perfScript = (recorded: Recorded, args = "") => perf(scriptArgs(recorded, args));

export function script(recorded: Recorded, args = "") {
  const { status, stdout, stderr } = itrace(scriptArgs(recorded, args));
  expect(status, stderr).toBe(0);
  return stdout;
}

let injections = 0;

/** Runs `itrace inject`, and returns the new recording. */
export function inject({ path, symfs }: Recorded, args: string) {
  const output = `${path}.${injections++}`;
  const where = symfs ? ["--symfs", symfs] : [];
  const { status, stderr } = itrace(["inject", "-i", path, "-o", output, ...where, ...args.split(" ")]);
  expect(status, stderr).toBe(0);
  return { path: output, symfs };
}

export function expectLikePerf(recorded: Recorded, args = "") {
  const wanted = perfScript(recorded, args);
  expect(wanted).not.toBe("");
  expect(script(recorded, args)).toBe(wanted);
}
