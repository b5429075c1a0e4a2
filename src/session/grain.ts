import { Capacity } from "../../synth/batch-layout.js";

/** How much each stage does before the next has its turn. The output does not depend on it. */
export interface Grain {
  /** Shared among the lanes. */
  readonly rows: number;
  readonly samples: number;
}

/** Touches little memory, which is what counts in a short run, or where whole windows are held anyway. */
export const FINE: Grain = { rows: 8192, samples: Capacity.UsualSamples };
/** Output sweeps the processor's caches, so the other stages start cold after it. This lets them start seldom. */
export const COARSE: Grain = { rows: 1 << 18, samples: Capacity.Samples };
