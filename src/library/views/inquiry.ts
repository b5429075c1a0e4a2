// `latency --explain` in three passes: one measures all calls, one follows some typical ones, and one the slow ones.
//
// In views/explain/, outliers.ts chooses the calls. A `Visit` follows one of them and builds its path, and a `Sketch`
// is its chart. findings.ts sets a path against the typical one, reasons.ts weighs the findings of one call, and
// causes.ts groups the reasons of all calls.

import { cached } from "../../../decoder/memory/cached.js";
import { secondsText } from "../../output/text/line-start.js";
import type { TraceSetup } from "../../scan/trace-setup.js";
import { PathRecorder, type Visitor } from "../../session/path-recorder.js";
import { MeasuredCalls, measureCalls } from "../../views/calls/measured-calls.js";
import { type Cause, Causes } from "../../views/explain/causes.js";
import { WantedEntries } from "../../views/explain/entries.js";
import type { CallCauses, Outlier } from "../../views/explain/explanation.js";
import { findOutliers, MIN_CALLS, type Outliers, percentilesOf } from "../../views/explain/outliers.js";
import { Illustrator } from "../../views/explain/page/illustrator.js";
import { NO_PATH, PathNode } from "../../views/explain/path.js";
import { Places } from "../../views/explain/places.js";
import { reasonsFor } from "../../views/explain/reasons.js";
import { Visit } from "../../views/explain/visit.js";
import type { RunOptions } from "../options.js";
import type { Recording } from "../recording.js";
import { joinSummaries, type Summary } from "../summary.js";
import { OpenView, type ViewSummary } from "./open-view.js";

export interface ExplainOptions extends RunOptions {
  /** The functions whose calls are compared. Each is a name or a glob. */
  readonly functions: readonly string[];
  /** Only their calls inside calls of these. */
  readonly roots?: readonly string[];
}

/** How many levels of calls a path has. One of very many instructions has fewer, which bounds its memory. */
const MAX_LEVELS = 64;
const MAX_LEVELS_OF_LONG_CALL = 8;
const LONG_CALL = 1e6;
/** In nanoseconds. With `cyc`, the time comes with about every sixth conditional branch. */
const CYC_TICK = 10;

export class Inquiry {
  /** Once it has run, if it was to draw. */
  illustrator: Illustrator | undefined;
  private readonly view: OpenView;
  private readonly places = new Places();
  private readonly ptwrites = new Map<number, readonly bigint[]>();
  private calls = new MeasuredCalls();
  /** Only the last pass reads debug information, and so finds what is wrong with it. */
  private lastSummary: Summary | undefined;

  constructor(
    private readonly recording: Recording,
    private readonly options: ExplainOptions,
  ) {
    this.view = new OpenView(recording, { ...options, depth: undefined, minDuration: undefined });
  }

  /** Once it has run. */
  get summary(): ViewSummary {
    const summary = this.view.summary();
    const { missing } = joinSummaries([summary, this.lastSummary ?? summary]);
    return { ...summary, missing };
  }

  async run(draws: boolean): Promise<CallCauses> {
    const { functions } = this.options;
    const { pass } = this.view;
    const calls = await measureCalls(pass, functions);
    this.calls = calls;
    const whole = calls.whole();
    const tick = pass.source.hasTime ? tickOf(this.recording.scan.trace) : 0;
    const outliers = whole.length >= MIN_CALLS ? findOutliers(calls, whole, tick) : undefined;
    if (outliers?.norm.isCoarse) {
      const typical = `the typical one runs ${outliers.norm.instructions} instructions`;
      pass.addNotice(`the clock is too coarse for these calls: ${typical}, and short times are estimated from those`);
    }
    if (draws) this.illustrator = new Illustrator(calls, whole, outliers);
    const causes = outliers && (draws || outliers.slow.length > 0) ? await this.findCauses(outliers) : [];
    return {
      unit: pass.unit,
      functions,
      calls: whole.length,
      duration: percentilesOf(calls.duration, whole),
      instructions: percentilesOf(calls.instructions, whole),
      causes,
      outliers: Array.from(outliers?.slow ?? [], (ordinal) => this.outlierOf(ordinal)),
    };
  }

  private async findCauses({ norm, slow, typical }: Outliers): Promise<Cause[]> {
    const { calls, illustrator } = this;
    const levels = norm.instructions > LONG_CALL ? MAX_LEVELS_OF_LONG_CALL : MAX_LEVELS;
    // A glob may match several functions, each with a typical path of its own.
    const paths = new Map<string, PathNode>();
    await this.visit(typical, {
      begin: (ordinal, name, now) => {
        const sketch = ordinal === illustrator?.typical ? illustrator.sketchOf(ordinal) : undefined;
        const path = cached(paths, name, () => new PathNode(name, levels, undefined));
        return new Visit(ordinal, path, now, sketch);
      },
      end: ({ ordinal, sketch }) => sketch && illustrator?.offer(ordinal, sketch, []),
    });
    const causes = new Causes();
    const unexplained = new Set(slow);
    await this.visit(slow, {
      begin: (ordinal, name, now) =>
        new Visit(ordinal, new PathNode(name, levels, paths.get(name) ?? NO_PATH), now, illustrator?.sketchOf(ordinal)),
      end: (visit) => {
        const { ordinal, ptwrites, sketch } = visit;
        const peers = reasonsFor(visit, norm).map((reason) => causes.add(ordinal, reason));
        if (sketch) illustrator?.offer(ordinal, sketch, peers);
        if (ptwrites.length > 0) this.ptwrites.set(ordinal, ptwrites);
        unexplained.delete(ordinal);
      },
    });
    for (const ordinal of unexplained) {
      const time = calls.duration[ordinal] - norm.duration;
      causes.addOther(ordinal, time, calls.instructions[ordinal] - norm.instructions);
    }
    return causes.list();
  }

  /** Decodes only around the calls, unless it has no times to go by, or must know all fibers to tell them apart. */
  private async visit(ordinals: Int32Array, hooks: Pick<Visitor, "begin" | "end">): Promise<void> {
    if (ordinals.length === 0) return;
    const { options, places } = this;
    const { hasTime, origin } = this.view.pass.source;
    const entries = new WantedEntries(this.calls, ordinals);
    const textOf = (time: number): string => secondsText(origin + BigInt(Math.max(time, -Number(origin))));
    const ranges = hasTime && !this.calls.hasFibers ? entries.ranges() : [];
    const time = ranges.map(([start, end]) => `${textOf(start)},${textOf(end)}`).join(" ");
    const narrowed = time ? { ...options, time, shard: undefined } : options;
    const rangeEnds = new Set(ranges.map(([, end]) => end));
    const recorder = new PathRecorder({ functions: options.functions, entries, places, rangeEnds, ...hooks });
    this.lastSummary = await this.recording.follow(recorder, { ...narrowed, onProgress: undefined });
  }

  private outlierOf(ordinal: number): Outlier {
    const { tid, start, duration, instructions } = this.calls;
    return {
      ordinal,
      tid: tid[ordinal],
      start: this.view.pass.source.origin + BigInt(start[ordinal]),
      duration: duration[ordinal],
      instructions: instructions[ordinal],
      ptwrites: this.ptwrites.get(ordinal) ?? [],
    };
  }
}

/** The step of a trace's clock, in nanoseconds. */
function tickOf(trace: TraceSetup | undefined): number {
  if (!trace?.conversion) return 0;
  if (trace.isCycleAccurate) return CYC_TICK;
  const { mtcPeriod, tscPerCrystal } = trace.clock;
  const { multiplier, shift } = trace.conversion;
  const ticks = trace.attr.config & trace.info.mtcBit ? (2 ** mtcPeriod * tscPerCrystal[0]) / tscPerCrystal[1] : 0;
  return (ticks * multiplier) / 2 ** shift || Number.POSITIVE_INFINITY;
}
