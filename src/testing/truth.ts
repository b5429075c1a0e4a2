// What the threads of a scenario really did, in the words of the library.

import type { Code } from "./encode/assembler.js";
import type { Frame, TrueEnding } from "./model/interpreter.js";
import type { ThreadTruth } from "./model/machine.js";

/** A taken branch. Only user code is traced, so the kernel's end of a branch is 0. */
export interface TrueBranch {
  readonly tid: number;
  /** `async` is an interrupt, and `begin` is the thread's way back from the kernel. */
  readonly kind: "call" | "return" | "jcc" | "jmp" | "syscall" | "int" | "async" | "begin";
  readonly ip: bigint;
  readonly addr: bigint;
  /** Present if it fell in a gap, so that the trace lacks it. */
  readonly lost?: true;
}

export interface TrueCall {
  /** The thread in which it ended or, if it is open, began. */
  readonly tid: number;
  readonly function: string;
  /** 0 for the first function of a stack. */
  readonly depth: number;
  readonly ending: TrueEnding;
  /** The instruction that made the call, and the one after it. Both are 0 for the first function of a stack. */
  readonly callSite: bigint;
  readonly returnAddress: bigint;
}

export function branchesOf({ tid, branches }: ThreadTruth): TrueBranch[] {
  return branches.map(({ kind, from: ip, to: addr, lost }) => ({
    tid,
    kind: kind as TrueBranch["kind"],
    ip,
    addr,
    ...(lost && { lost }),
  }));
}

/** Those of each thread in the order in which they end. The open ones come last, innermost first. */
export function callsOf(thread: ThreadTruth, all: readonly ThreadTruth[], code: Code): TrueCall[] {
  const { pid, tid, steps } = thread;
  const callOf = ({ entry, depth, callSite, returnAddress }: Frame, ending: TrueEnding): TrueCall => ({
    tid,
    function: code.name(entry),
    depth,
    ending,
    callSite,
    returnAddress,
  });
  // Another thread may take up a stack, and end its calls.
  const ends = all
    .filter((other) => other.pid === pid)
    .flatMap((other) => other.steps.flatMap(({ ends = [] }) => ends));
  const ended = new Set(ends.map(({ frame }) => frame));
  const begun = [...inheritedBy(thread, all), ...steps.flatMap(({ opens = [] }) => opens)];
  return [
    ...steps.flatMap(({ ends = [] }) => ends.map(({ frame, ending }) => callOf(frame, ending))),
    ...begun
      .filter((frame) => !ended.has(frame))
      .reverse()
      .map((frame) => callOf(frame, "open")),
  ];
}

/** The calls of its parent that were open when a process was forked, outermost first. */
function inheritedBy({ process: { forkedAt } }: ThreadTruth, all: readonly ThreadTruth[]): Frame[] {
  const parent = forkedAt && all.find(({ steps }) => steps.includes(forkedAt));
  if (!parent) return [];
  const before = parent.steps.slice(0, parent.steps.indexOf(forkedAt) + 1);
  const ended = new Set(before.flatMap(({ ends = [] }) => ends.map(({ frame }) => frame)));
  return before.flatMap(({ opens = [] }) => opens).filter((frame) => !ended.has(frame));
}
