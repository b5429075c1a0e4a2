import type { CalledFunction } from "../../../synth/calls/call-events.js";
import { Histograms } from "../../../synth/calls/histograms.js";
import { ItraceError } from "../../base/errors.js";
import type { Sink } from "../../base/files/destination.js";
import { secondsText } from "../../output/text/line-start.js";
import { publicFunction } from "../calls/call.js";
import type { CallPass } from "../view.js";
import { LATENCY_MEASURES, type Latencies, type LatencyMeasure } from "./latencies.js";
import { BOUNDS, type Candidate, latencyReducer, Slowest, type WindowSettings } from "./latency-reducer.js";
import { latencyJson, latencyText } from "./latency-text.js";

export interface LatencySettings {
  /** The functions to measure. Each is a name or a glob. */
  readonly functions: readonly string[];
  /** How many of the slowest calls to give. The default is 5. */
  readonly slowest?: number;
  /** The default is `wall`. */
  readonly by?: LatencyMeasure;
}

/** If this share of the calls take no time, the clock is too coarse for them. */
const COARSE_SHARE = 0.05;

export async function writeLatency(
  pass: CallPass,
  sink: Sink,
  settings: LatencySettings & { json?: boolean },
): Promise<void> {
  const latency = await measureLatency(pass, settings);
  await sink.write(Buffer.from(settings.json ? latencyJson(latency) : latencyText(latency)));
}

export async function measureLatency(pass: CallPass, settings: LatencySettings): Promise<Latencies> {
  const { source } = pass;
  const { functions, slowest: wanted = 5, by = "wall" } = settings;
  const measures = LATENCY_MEASURES.filter((measure) => measure !== "instructions" || source.hasInstructions);
  if (!measures.includes(by)) {
    throw new ItraceError("USAGE", `this trace cannot be measured by ${by}: choose one of ${measures.join(", ")}`);
  }
  const { counts, partial, histograms, slowest } = await mergeWindows(pass, functions, { wanted, by });
  const unit = by === "instructions" ? by : pass.unit;
  const calls = counts.reduce((sum, count) => sum + count);
  if (unit === "nanoseconds" && counts[0] > COARSE_SHARE * calls) {
    const advice = source.hasInstructions ? ": record with cyc, or measure --by instructions" : "";
    pass.addNotice(`the clock is too coarse for these calls, and ${counts[0]} of ${calls} take no time by it${advice}`);
  }
  const percentiles = histograms.percentiles();
  const at = (percent: number): number => percentiles(0, calls, percent);
  return {
    by,
    unit,
    calls,
    percentiles: calls === 0 ? null : { p50: at(50), p90: at(90), p99: at(99), "p99.9": at(99.9), max: at(100) },
    buckets: counts
      .map((count, bucket) => ({ from: BOUNDS[bucket], to: BOUNDS[bucket + 1], count }))
      .slice(counts.findIndex(Boolean), counts.findLastIndex(Boolean) + 1),
    partial,
    slowest: slowest.trim().map(({ call, amount, stack }) => ({
      ...call,
      amount,
      stack,
      time: source.hasTime ? `${secondsText(call.start)},${secondsText(call.end)}` : undefined,
    })),
  };
}

/** Its stack, innermost first, still grows by the callers that later windows infer on that `CallStack`. */
type SlowStack = Candidate & { readonly stack: CalledFunction[] };

async function mergeWindows(pass: CallPass, measured: readonly string[], settings: WindowSettings) {
  const { source } = pass;
  const counts = BOUNDS.map(() => 0);
  const histograms = new Histograms();
  const slowest = new Slowest<SlowStack>(settings.wanted);
  let partial = 0;
  for await (const { parts, functionIds } of pass.reduce(latencyReducer, settings, {
    measured,
    keepsAddresses: true,
  })) {
    const functionOf = (id: number): CalledFunction => publicFunction(source.functions[functionIds[id]]);
    for (const part of parts) {
      for (const [bucket, count] of part.counts.entries()) counts[bucket] += count;
      histograms.merge(part.histograms);
      partial += part.partial;
      for (const { stackId, stack } of slowest.trim()) {
        for (const caller of part.inferred.get(stackId) ?? []) stack.push(functionOf(caller));
      }
      for (const { call, thread, stack, ...slow } of part.slowest) {
        slowest.add({ ...slow, call: { ...call, thread: source.threads[thread] }, stack: stack.map(functionOf) });
      }
    }
  }
  return { counts, histograms, partial, slowest };
}
