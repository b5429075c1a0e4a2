// What all views share: their options, and one pass over the calls.

import { CallAssembler, type CallListener, type Scope } from "../../synth/calls/assembler.js";
import type { CalledFunction, CallSource } from "../../synth/calls/call-events.js";
import { compileGlob } from "../../synth/filter/glob.js";
import { ItraceError } from "../base/errors.js";
import { amountOf, type Duration, type Unit } from "./amounts.js";

/** The time of a call that these leave out counts as its caller's own. */
export interface ScopeOptions {
  /** Only calls of these functions, and the calls inside them. Each is a name or a glob. */
  readonly roots?: readonly string[];
  /** Only this many levels of calls. */
  readonly depth?: number;
  /** Only calls that take at least this long. */
  readonly minDuration?: Duration;
}

/** One reading of a source of calls. */
export class CallPass {
  readonly unit: Unit;
  readonly scope: Scope;
  private readonly patterns: string[] = [];

  constructor(
    readonly source: CallSource,
    { roots, depth, minDuration = 0 }: ScopeOptions,
  ) {
    if (depth !== undefined && !(Number.isInteger(depth) && depth >= 1)) {
      throw new ItraceError("USAGE", `bad depth ${depth}: expected a whole number from 1`);
    }
    this.unit = source.hasTime ? "nanoseconds" : "instructions";
    const isRoot = roots?.length ? this.matcherOf(roots) : undefined;
    this.scope = { isRoot, depth, minTotal: amountOf(minDuration, this.unit) };
  }

  /** Tests a function by its index. */
  matcherOf(patterns: readonly string[]): (functionId: number) => boolean {
    this.patterns.push(...patterns);
    const tests = patterns.map(nameTestOf);
    const { source } = this;
    const verdicts: boolean[] = [];
    return (functionId) => {
      while (verdicts.length <= functionId)
        verdicts.push(tests.some((test) => test(source.functions[verdicts.length])));
      return verdicts[functionId];
    };
  }

  async run(listener: CallListener, afterBatch?: () => void | Promise<void>): Promise<void> {
    for await (const _ of new CallAssembler(listener, this.scope).read(this.source)) await afterBatch?.();
  }

  /** Once it has run: a sentence for each pattern that matched no function. */
  get notices(): string[] {
    const unmatched = this.patterns.filter((pattern) => !this.source.functions.some(nameTestOf(pattern)));
    const advice = "it did not run, is inlined, or has another name; a glob such as '*name*' may find it";
    return unmatched.map((name) => `no call of '${name}' was seen: ${advice}`);
  }
}

/** `operator[]` is found by its name, though that is a glob too, and a C++ function also without its parameters. */
export function nameTestOf(pattern: string): (called: Pick<CalledFunction, "name">) => boolean {
  const matches = compileGlob(pattern);
  return ({ name }) => name === pattern || name.startsWith(`${pattern}(`) || matches(name);
}
