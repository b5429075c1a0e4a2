// What all views share: their options, and one pass over the calls.

import { functionTestOf, patternNotices } from "../../synth/filter/function-names.js";
import { ItraceError } from "../base/errors.js";
import { amountOf, type Duration, type Unit } from "./amounts.js";
import { type CallReducer, type ReducedCalls, reduceStream, type ViewSource } from "./call-reducer.js";
import { inlinedOnlyNotice } from "./inlined-only.js";
import type { ScopeSpec } from "./scope.js";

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
  scope: ScopeSpec;
  private readonly added: string[] = [];

  constructor(
    readonly source: ViewSource,
    { roots, depth, minDuration = 0 }: ScopeOptions,
  ) {
    if (depth !== undefined && !(Number.isInteger(depth) && depth >= 1)) {
      throw new ItraceError("USAGE", `bad depth ${depth}: expected a whole number from 1`);
    }
    this.unit = source.hasTime ? "nanoseconds" : "instructions";
    this.scope = { roots, rootsSpanTails: true, depth, minTotal: amountOf(minDuration, this.unit) };
  }

  /** Runs a view's reducer, and gives its output in order. `scope` is what the view adds to the user's options. */
  reduce<Settings, Part>(
    reducer: CallReducer<Settings, Part>,
    settings: Settings,
    scope: ScopeSpec = {},
  ): AsyncIterable<ReducedCalls<Part>> {
    this.scope = { ...this.scope, ...scope };
    const { source } = this;
    const request = { settings, scope: this.scope };
    return "reduce" in source ? source.reduce(reducer, request) : reduceStream(source, reducer, request);
  }

  addNotice(sentence: string): void {
    this.added.push(sentence);
  }

  /** Once it has run: the view's own, and one for each name or glob that did not simply match one function. */
  get notices(): string[] {
    const { roots = [], measured = [] } = this.scope;
    const { source } = this;
    const onNames = [...new Set([...roots, ...measured])].flatMap((pattern) => {
      const isUnmatched = !source.functions.some(functionTestOf([pattern]));
      const inlined = isUnmatched && "files" in source && inlinedOnlyNotice(pattern, source.functions, source.files());
      return inlined || patternNotices([pattern], source.functions);
    });
    return [...onNames, ...this.added];
  }
}
