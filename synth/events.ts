import type { ItraceOptions } from "./itrace-options.js";

export type SynthesizedKind = "branches" | "return" | "instructions" | "transactions";

/** The index of each synthesized event among all events of a run. */
export type EventIndexes = Partial<Record<SynthesizedKind, number>>;

/** The events that these options synthesize, in the order in which they get their ids. */
export function synthesizedKinds(options: ItraceOptions, splitsReturns: boolean): SynthesizedKind[] {
  const wanted: [SynthesizedKind, boolean][] = [
    ["branches", options.branches],
    ["return", options.branches && splitsReturns],
    ["instructions", options.instructions],
    ["transactions", options.transactions],
  ];
  return wanted.filter(([, isWanted]) => isWanted).map(([kind]) => kind);
}
