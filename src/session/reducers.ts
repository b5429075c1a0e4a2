import type { Reducer } from "../output/reducer.js";
import type { CallReducer } from "../views/call-reducer.js";

export type AnyReducer = Reducer<unknown, unknown>;

/** By their names. Only a job that needs one loads its code. */
const REDUCERS: Readonly<Record<string, () => Promise<AnyReducer>>> = {
  edges: async () => (await import("../views/counts/edge-reducer.js")).edgeReducer,
  costs: async () => (await import("../views/diff/cost-reducer.js")).costReducer,
  "final-stacks": async () => (await import("../views/tail/final-stacks.js")).finalStacksReducer,
  "last-calls": async () => (await import("../views/tail/steps-reducer.js")).lastCallsReducer,
  "last-instructions": async () => (await import("../views/tail/steps-reducer.js")).lastInstructionsReducer,
  "call-batches": ofCalls(async () => (await import("../views/calls/call-batches.js")).callBatchReducer),
  profile: ofCalls(async () => (await import("../views/profile.js")).profileReducer),
  graph: ofCalls(async () => (await import("../views/graph/graph-reducer.js")).graphReducer),
  perfetto: ofCalls(async () => (await import("../views/export/perfetto/slices.js")).perfettoReducer),
  parquet: ofCalls(async () => (await import("../views/export/parquet/file.js")).parquetReducer),
  measures: ofCalls(async () => (await import("../views/calls/measured-calls.js")).measuresReducer),
  latency: ofCalls(async () => (await import("../views/latency/latency-reducer.js")).latencyReducer),
  "stack-weights": ofCalls(async () => (await import("../views/export/stack-weights.js")).stackWeightsReducer),
};

function ofCalls(load: () => Promise<CallReducer<unknown, unknown>>): () => Promise<AnyReducer> {
  return async () => (await import("../views/window-reducer.js")).overWindows(await load());
}

export function loadReducer(name: string): Promise<AnyReducer> {
  return REDUCERS[name]();
}
