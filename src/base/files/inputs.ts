// Keeps an output from replacing a file that the run reads.

import { type BigIntStats, fstatSync, statSync } from "node:fs";
import { ItraceError, reasonOf } from "../errors.js";

/** A descriptor, or a way to list paths. That is called only if the output is a file with something to lose. */
export type Input = number | (() => Iterable<string>);

export function attemptWrite<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof ItraceError) throw cause;
    throw new ItraceError("WRITE_FAILED", `cannot write ${path}: ${reasonOf(cause)}`, { cause });
  }
}

/** Takes a path, or an output that is open already, as after the shell's `>>`. */
export function refuseInputsAt(output: string | number, inputs: readonly Input[]): void {
  const isOpen = typeof output === "number";
  const name = isOpen ? "the output" : output;
  attemptWrite(name, () => {
    const existing = isOpen
      ? fstatSync(output, { bigint: true })
      : statSync(output, { bigint: true, throwIfNoEntry: false });
    if (existing === undefined || existing.isCharacterDevice()) return;
    for (const input of inputs) {
      const what =
        typeof input === "number"
          ? isSame(existing, fstatSync(input, { bigint: true })) && "the input"
          : nameAmong(input, existing);
      if (what) throw new ItraceError("WRITE_FAILED", `cannot write ${name}: it is ${what}`);
    }
  });
}

function nameAmong(paths: () => Iterable<string>, output: BigIntStats): string | undefined {
  if (!output.isFile() || output.size === 0n) return undefined;
  for (const path of paths()) if (isSame(output, statIfPossible(path))) return `the input ${path}`;
  return undefined;
}

function isSame(output: BigIntStats, input: BigIntStats | undefined): boolean {
  return input?.dev === output.dev && input.ino === output.ino;
}

function statIfPossible(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    // Then it cannot be read either.
    return undefined;
  }
}
