import type { MeasuredCalls } from "../../measured-calls.js";
import type { Outliers } from "../outliers.js";
import { Sketch, type Slice } from "../sketch.js";
import type { Drawings } from "./page.js";

/** So many calls get a chart in any case, then only the first few of a cause, and at last none. */
const CHARTS_FOR_ALL = 150;
const CHARTS_FOR_A_CAUSE = 10;
const MAX_CHARTS = 300;

/** Chooses the calls that the page has charts of. */
export class Illustrator implements Drawings {
  readonly charts = new Map<number, readonly Slice[]>();
  readonly typical: number | undefined;
  readonly isEstimated: boolean;
  readonly plot: Drawings["plot"];
  private readonly pace: number | undefined;

  constructor(calls: MeasuredCalls, whole: Int32Array, outliers: Outliers | undefined) {
    const { start, duration, traced, instructions } = calls;
    const pace = outliers?.norm.isCoarse ? outliers.norm.pace : undefined;
    const lengthOf = (ordinal: number): number =>
      duration[ordinal] + (pace === undefined ? 0 : instructions[ordinal] * pace - traced[ordinal]);
    const typical = outliers?.typical.toSorted((a, b) => lengthOf(a) - lengthOf(b));
    this.typical = typical?.[typical.length >> 1];
    this.pace = pace;
    this.isEstimated = pace !== undefined;
    this.plot = { ordinals: whole, start, lengthOf };
  }

  sketchOf(ordinal: number): Sketch | undefined {
    return this.charts.size < MAX_CHARTS ? new Sketch(this.plot.lengthOf(ordinal), this.pace) : undefined;
  }

  /** `peers` is how many calls its rarest cause has had so far. */
  offer(ordinal: number, sketch: Sketch, peers: number): void {
    if (this.charts.size < CHARTS_FOR_ALL || peers <= CHARTS_FOR_A_CAUSE) this.charts.set(ordinal, sketch.slices());
  }
}
