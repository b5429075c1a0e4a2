// What all views share: their input, their options, and one pass over the calls.

import { CallAssembler, type CallListener, type Scope } from "../../synth/calls/assembler.js";
import type { CalledFunction } from "../../synth/calls/call-steps.js";
import { compileGlob } from "../../synth/filter/glob.js";
import { ItraceError } from "../errors.js";
import type { KernelTrace } from "../library/kernel-trace.js";
import type { RunOptions } from "../library/options.js";
import type { Recording } from "../library/recording.js";
import type { Summary } from "../library/summary.js";
import { type Destination, type Sink, withSink } from "../output/destination.js";
import { amountOf, type Duration, type Unit } from "./amounts.js";
import type { SummarizedCalls } from "./calls.js";

/** What a view reads. */
export type CallInput = Recording | KernelTrace;

/** The time of a call that these leave out counts as its caller's own. */
export interface ViewOptions extends RunOptions {
  /** Only calls of these functions, and the calls inside them. Each is a name or a glob. */
  readonly roots?: readonly string[];
  /** Only this many levels of calls. */
  readonly depth?: number;
  /** Only calls that take at least this long. */
  readonly minDuration?: Duration;
}

export interface ViewSummary extends Summary {
  /** What a user may not expect, such as lost events or a name that matched no function. One sentence each. */
  readonly notices: readonly string[];
}

/** One reading of an input. */
export class CallPass {
  readonly source: SummarizedCalls;
  readonly unit: Unit;
  readonly scope: Scope;
  private readonly patterns: string[] = [];

  constructor(
    input: CallInput,
    private readonly options: ViewOptions,
  ) {
    const { roots, depth, minDuration = 0 } = options;
    if (depth !== undefined && !(Number.isInteger(depth) && depth >= 1)) {
      throw new ItraceError("USAGE", `bad depth ${depth}: expected a whole number from 1`);
    }
    this.source = input.callSource(options);
    this.unit = this.source.hasTime ? "nanoseconds" : "instructions";
    const isRoot = roots?.length ? this.matcherOf(roots) : undefined;
    this.scope = { isRoot, depth, minTotal: amountOf(minDuration, this.unit) };
  }

  /** Tests a function by its index. */
  matcherOf(patterns: readonly string[]): (subject: number) => boolean {
    this.patterns.push(...patterns);
    const tests = patterns.map(nameTestOf);
    const { source } = this;
    const verdicts: boolean[] = [];
    return (subject) => {
      while (verdicts.length <= subject) verdicts.push(tests.some((test) => test(source.functions[verdicts.length])));
      return verdicts[subject];
    };
  }

  async run(listener: CallListener, afterBatch?: () => void | Promise<void>): Promise<void> {
    for await (const _ of new CallAssembler(listener, this.scope).read(this.source)) await afterBatch?.();
  }

  async writeTo(destination: Destination, produce: (sink: Sink) => Promise<void>): Promise<ViewSummary> {
    await withSink(destination, { inputs: this.source.inputs ?? [], signal: this.options.signal }, produce);
    return this.summary();
  }

  summary(): ViewSummary {
    const { summary = { errors: [], missing: [] }, notices = [], functions } = this.source;
    const unmatched = this.patterns.filter((pattern) => !functions.some(nameTestOf(pattern)));
    const advice = "it did not run, is inlined, or has another name; a glob such as '*name*' may find it";
    return {
      ...summary,
      notices: [...notices, ...unmatched.map((name) => `no call of '${name}' was seen: ${advice}`)],
    };
  }
}

/** `operator[]` is found by its name, though that is a glob too, and a C++ function also without its parameters. */
export function nameTestOf(pattern: string): (called: Pick<CalledFunction, "name">) => boolean {
  const matches = compileGlob(pattern);
  return ({ name }) => name === pattern || name.startsWith(`${pattern}(`) || matches(name);
}
