// The public surface of `itrace/testing`.

export { type ScenarioOptions, scenarios } from "./model/arbitraries.js";
export type { Scenario } from "./model/scenario.js";
export { type Simulation, simulate } from "./simulate.js";
export type { TrueBranch, TrueCall } from "./truth.js";
