import type { CallReducer } from "../../call-reducer.js";

export const perfettoReducer: CallReducer<unknown, never> = { name: "perfetto", create: () => ({ close() {} }) };
