import fc from "fast-check";
import type { Encoding } from "./processor.js";
import type { Program, Statement } from "./program.js";
import type { ProcessModel, Scenario } from "./scenario.js";
import type { Machine } from "./simulation.js";

const DAY = 86_400_000_000_000n;

const between = (min: number, max: number) => fc.integer({ min, max });
const list = <T>(item: fc.Arbitrary<T>, minLength: number, maxLength: number) =>
  fc.array(item, { minLength, maxLength });
const kind = <K extends string>(name: K) => fc.constant(name);

function statements(nesting: number, hardStacks = false): fc.Arbitrary<Statement[]> {
  const callee = between(0, 7);
  const choices: fc.Arbitrary<Statement>[] = [
    fc.record({ kind: kind("work"), size: between(1, 9) }),
    fc.record({ kind: kind("call"), callee }),
    fc.record({ kind: kind("indirect-call"), callees: list(callee, 1, 3) }),
    fc.record({ kind: kind("recurse"), depth: fc.oneof(between(2, 8), between(62, 140)) }),
    fc.record({ kind: kind("zero-length-call") }),
    fc.record({ kind: kind("syscall") }),
  ];
  if (hardStacks) choices.push(fc.record({ kind: kind("tail-call"), callee }), fc.record({ kind: kind("throw") }));
  if (nesting > 0) {
    const body = statements(nesting - 1, hardStacks);
    if (hardStacks) {
      choices.push(
        fc.record({ kind: kind("try"), body, handler: body }),
        fc.record({ kind: kind("setjmp"), body }),
        fc.record({
          kind: kind("fiber"),
          first: body,
          between: body,
          second: body,
          isGreen: fc.boolean(),
          migrates: fc.boolean(),
        }),
      );
    }
    choices.push(
      fc.record({ kind: kind("if"), chance: fc.constantFrom(0.5, 0.1, 0.9), body, otherwise: body }),
      fc.record({ kind: kind("loop"), times: between(1, 12), body }),
      fc.record({ kind: kind("switch"), cases: list(body, 1, 3) }),
    );
  }
  return list(fc.oneof(...choices), nesting, 2 + 2 * nesting);
}

export const programs: fc.Arbitrary<Program> = fc.record({ functions: list(statements(2), 1, 6) });

const hardPrograms: fc.Arbitrary<Program> = fc.record({
  functions: list(statements(2, true), 1, 6),
  hasRuntime: fc.constant(true),
});

export const encodings: fc.Arbitrary<Encoding> = fc.record({
  ipCompression: fc.constantFrom("shortest", "full", "random"),
  returnCompression: fc.constantFrom(true, true, false),
  longTnt: fc.boolean(),
  deferredTips: fc.boolean(),
  psbBytes: fc.constantFrom(16384, 512, 64, 8),
  tsc: fc.constantFrom(true, true, true, false),
  mtcPeriod: fc.constantFrom(3, 0, 6, 9, undefined),
  cyc: fc.boolean(),
  padChance: fc.constantFrom(0, 0.2),
  ticksPerInstruction: fc.constantFrom(4, 30),
});

/** Processes often share a base, so that decoding one with the code of another goes wrong. */
const layouts = fc.constantFrom<Omit<ProcessModel, "program">>(
  { base: 0x401000n },
  { base: 0x7f12_3456_ff80n, shared: true },
  { base: 0x55ff_ffff_ff00n, shared: true },
  { base: 0x401000n, bits: 32 },
  { base: 0xf7f0_1000n, bits: 32, shared: true },
);

export interface ScenarioLimits {
  /** Allows overflows and lost data. */
  gaps?: boolean;
  /** Allows buffers that end inside a packet, which perf cannot decode. */
  splitPackets?: boolean;
  /** Allows tail calls, exceptions, longjmp, signals, fibers and green threads that may migrate, and fork. */
  hardStacks?: boolean;
  /** The most instructions that a thread runs. */
  instructions?: number;
  /** Choices that are fixed and not random. */
  machine?: Partial<Omit<Machine, "encoding">>;
  encoding?: Partial<Encoding>;
}

export function scenarios(limits: ScenarioLimits = {}): fc.Arbitrary<Scenario> {
  const { gaps = false, splitPackets = false, hardStacks = false, instructions = 2000 } = limits;
  const threads = fc.record({
    seed: fc.nat(),
    limit: fc.constant(instructions),
    interruptChance: fc.constantFrom(0, 0.005, 0.05),
    ...(hardStacks && { signalChance: fc.constantFrom(0, 0.5) }),
  });
  // The runtime is 64-bit code.
  const processes = (
    hardStacks
      ? fc.tuple(
          hardPrograms,
          layouts.filter(({ bits }) => bits !== 32),
          list(threads, 1, 3),
          fc.boolean(),
        )
      : fc.tuple(programs, layouts, list(threads, 1, 3), fc.constant(false))
  ).map(([program, layout, threads, forks]) => ({ program, ...layout, threads, forks }));
  const gapChance = gaps ? fc.constantFrom(0, 0.005, 0.05) : fc.constant(0);
  const machines = fc.record({
    seed: fc.nat(),
    cpus: between(1, 4),
    perThread: fc.constantFrom(false, false, true),
    switches: fc.constantFrom("cpu-wide", "task"),
    // After 105 days nanoseconds do not fit a double, and after 348 the counter does not fit a TSC packet.
    uptime: fc.constantFrom(100_000_000_000n, 110n * DAY, 400n * DAY),
    switchChance: fc.constantFrom(0.5, 0.05, 1),
    bufferBytes: fc.constantFrom(65536, 512, 40),
    splitPackets: splitPackets ? fc.boolean() : fc.constant(false),
    overflowChance: gapChance,
    lossChance: gapChance,
    encoding: encodings.map((encoding) => ({ ...encoding, ...limits.encoding })),
  });
  return fc.record({
    processes: list(processes, 1, 3),
    machine: machines.map((machine) => ({ ...machine, ...limits.machine })),
  });
}
