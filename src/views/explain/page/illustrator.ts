import type { MeasuredCalls } from "../../calls/measured-calls.js";
import type { Outliers } from "../outliers.js";
import { Sketch, type Slice } from "../sketch.js";
import type { Drawings } from "./page.js";

/** Of more slow calls than this, only the longest get a chart, and some of each cause. */
const MAX_CHARTS = 300;
const CHARTS_OF_LONGEST = 100;

/** Chooses the calls that the page has charts of. */
export class Illustrator implements Drawings {
  readonly charts = new Map<number, readonly Slice[]>();
  readonly typical: number | undefined;
  readonly isEstimated: boolean;
  readonly plot: Drawings["plot"];
  private readonly pace: number | undefined;
  /** The calls that get a chart whatever their cause. */
  private readonly chosen: ReadonlySet<number | undefined>;
  private room: number;

  constructor(calls: MeasuredCalls, whole: Int32Array, outliers: Outliers | undefined) {
    const { start, duration, traced, instructions } = calls;
    const pace = outliers?.norm.isCoarse ? outliers.norm.pace : undefined;
    const lengthOf = (ordinal: number): number =>
      duration[ordinal] + (pace === undefined ? 0 : instructions[ordinal] * pace - traced[ordinal]);
    const typical = outliers?.typical.toSorted((a, b) => lengthOf(a) - lengthOf(b));
    this.typical = typical?.[typical.length >> 1];
    const slow = outliers?.slow.toSorted((a, b) => lengthOf(b) - lengthOf(a)) ?? [];
    const longest = slow.length > MAX_CHARTS ? slow.slice(0, CHARTS_OF_LONGEST) : slow;
    this.chosen = new Set([this.typical, ...longest]);
    this.room = MAX_CHARTS - longest.length;
    this.pace = pace;
    this.isEstimated = pace !== undefined;
    this.plot = { ordinals: whole, start, lengthOf };
  }

  sketchOf(ordinal: number): Sketch | undefined {
    return this.room > 0 || this.chosen.has(ordinal) ? new Sketch(this.plot.lengthOf(ordinal), this.pace) : undefined;
  }

  /** `peers` is how many calls each of its causes has had so far. A cause gets a chart whenever that has doubled. */
  offer(ordinal: number, sketch: Sketch, peers: readonly number[]): void {
    if (!this.chosen.has(ordinal)) {
      if (this.room === 0 || !peers.some((count) => count > 2 && (count & (count - 1)) === 0)) return;
      this.room--;
    }
    this.charts.set(ordinal, sketch.slices());
  }
}
