import type { Reducer } from "../output/reducer.js";

export type AnyReducer = Reducer<unknown, unknown>;

/** By their names. Only a job that needs one loads its code. */
const REDUCERS: Readonly<Record<string, () => Promise<AnyReducer>>> = {};

export function loadReducer(name: string): Promise<AnyReducer> {
  return REDUCERS[name]();
}
