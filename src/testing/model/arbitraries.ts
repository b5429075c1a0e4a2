import fc from "fast-check";
import type { MachineOptions } from "./machine.js";
import type { Encoding } from "./processor.js";
import type { Statement } from "./program.js";
import type { ProcessModel, Scenario } from "./scenario.js";

const MAX_NESTING = 2;
const DAY = 86_400_000_000_000n;

const between = (min: number, max: number) => fc.integer({ min, max });
/** With its own `minLength`, an array keeps one item too many when it shrinks. */
const list = <T>(item: fc.Arbitrary<T>, minLength: number, maxLength: number) =>
  fc.array(item, { maxLength }).filter(({ length }) => length >= minLength);
/** Plain objects print more shortly than those without a prototype, which fast-check makes now and then. */
const record = <T>(model: { [Key in keyof T]: fc.Arbitrary<T[Key]> }) => fc.record(model, { noNullPrototype: true });
const kind = <K extends string>(name: K) => fc.constant(name);

/** What a scenario may have. With none of these, it is one thread of calls, branches, loops and system calls. */
export interface ScenarioOptions {
  /** Up to three processes of up to three threads, which move among up to four processors. */
  readonly threads?: boolean;
  /** Also deeper than the 64 calls that a processor remembers. */
  readonly recursion?: boolean;
  readonly tailCalls?: boolean;
  /** Throws and longjmps. */
  readonly exceptions?: boolean;
  readonly interrupts?: boolean;
  /** Signal handlers, and the interrupts that deliver them. */
  readonly signals?: boolean;
  /** Fibers and green threads. With `threads`, they may move to a new thread. */
  readonly switchedStacks?: boolean;
  readonly forks?: boolean;
  /** Calls to the next instruction, by which code reads its own address. They never return. */
  readonly zeroLengthCalls?: boolean;
  /** Overflows and lost data. */
  readonly gaps?: boolean;
  /** Every choice that a processor and perf have in encoding one run, and code at other addresses and of 32 bits. */
  readonly encodings?: boolean;
  /** Buffers that end inside a packet, which perf cannot decode. It needs `encodings`. */
  readonly splitPackets?: boolean;
  /** After so many instructions a thread is interrupted for good. The default is 2,000. */
  readonly instructions?: number;
  /** Choices that are fixed, and not random. */
  readonly machine?: MachineOptions;
}

/** The alternatives that are turned on. fast-check shrinks towards the first. */
function anyOf<T>(...choices: (fc.Arbitrary<T> | false | undefined)[]): fc.Arbitrary<T> {
  return fc.oneof({ withCrossShrink: true }, ...choices.filter((choice) => choice !== false && choice !== undefined));
}

function statements(nesting: number, options: ScenarioOptions): fc.Arbitrary<Statement[]> {
  const callee = between(0, 7);
  const body = nesting > 0 && statements(nesting - 1, options);
  const migrates = options.threads ? fc.boolean() : fc.constant(false);
  const statement = anyOf<Statement>(
    record({ kind: kind("work"), size: between(1, 9) }),
    record({ kind: kind("call"), callee }),
    record({ kind: kind("indirect-call"), callees: list(callee, 1, 3) }),
    options.recursion && record({ kind: kind("recurse"), depth: anyOf(between(2, 8), between(62, 140)) }),
    options.zeroLengthCalls && record({ kind: kind("zero-length-call") }),
    record({ kind: kind("syscall") }),
    options.tailCalls && record({ kind: kind("tail-call"), callee }),
    options.exceptions && record({ kind: kind("throw") }),
    body && options.exceptions && record({ kind: kind("try"), body, handler: body }),
    body && options.exceptions && record({ kind: kind("setjmp"), body }),
    body &&
      options.switchedStacks &&
      record({ kind: kind("fiber"), first: body, between: body, second: body, isGreen: fc.boolean(), migrates }),
    body && record({ kind: kind("if"), chance: fc.constantFrom(0.5, 0.1, 0.9), body, otherwise: body }),
    body && record({ kind: kind("loop"), times: between(1, 12), body }),
    body && record({ kind: kind("switch"), cases: list(body, 1, 3) }),
  );
  return list(statement, nesting === MAX_NESTING ? 1 : 0, 2 + 2 * nesting);
}

const encodings: fc.Arbitrary<Encoding> = record({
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

function processes(options: ScenarioOptions): fc.Arbitrary<ProcessModel> {
  const { exceptions, signals, switchedStacks, interrupts = signals, instructions = 2000 } = options;
  const hasRuntime = exceptions || signals || switchedStacks;
  const thread = record({
    seed: fc.nat(),
    limit: fc.constant(instructions),
    ...(interrupts && { interruptChance: fc.constantFrom(0, 0.005, 0.05) }),
    ...(signals && { signalChance: fc.constantFrom(0, 0.5) }),
  });
  const process = record({
    program: record({
      functions: list(statements(MAX_NESTING, options), 1, 6),
      ...(hasRuntime && { hasRuntime: fc.constant(true) }),
    }),
    threads: list(thread, 1, options.threads ? 3 : 1),
    ...(options.forks && { forks: fc.boolean() }),
  });
  if (!options.encodings) return process;
  // The runtime is 64-bit code.
  const layout = layouts.filter(({ bits }) => bits !== 32 || !hasRuntime);
  return fc.tuple(process, layout).map(([model, place]) => ({ ...model, ...place }));
}

function machines({ machine: fixed, ...options }: ScenarioOptions): fc.Arbitrary<MachineOptions> {
  const gapChance = fc.constantFrom(0, 0.005, 0.05);
  // Without time stamps, nothing tells when one thread took up the stack of another.
  const needsTime = options.forks || (options.threads && options.switchedStacks);
  const chosen = record({
    seed: fc.nat(),
    ...(options.threads && { cpus: between(1, 4), switchChance: fc.constantFrom(0.5, 0.05, 1) }),
    ...(options.gaps && { overflowChance: gapChance, lossChance: gapChance }),
    ...(options.splitPackets && { splitPackets: fc.boolean() }),
    ...(options.encodings && {
      perThread: fc.constantFrom(false, false, true),
      switches: fc.constantFrom("cpu-wide", "task"),
      // After 105 days nanoseconds do not fit a double, and after 348 the counter does not fit a TSC packet.
      uptime: fc.constantFrom(100_000_000_000n, 110n * DAY, 400n * DAY),
      bufferBytes: fc.constantFrom(65536, 512, 40),
      encoding: encodings.map((encoding) => ({ ...encoding, tsc: encoding.tsc || Boolean(needsTime) })),
    }),
  });
  if (!fixed) return chosen;
  return chosen.map((machine) => ({ ...machine, ...fixed, encoding: { ...machine.encoding, ...fixed.encoding } }));
}

/** Random programs, and the machines that run them. A scenario is plain data, which `simulate` takes. */
export function scenarios(options: ScenarioOptions = {}): fc.Arbitrary<Scenario> {
  return record({ processes: list(processes(options), 1, options.threads ? 3 : 1), machine: machines(options) });
}
