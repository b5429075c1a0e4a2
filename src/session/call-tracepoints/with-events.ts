import { compileFilter, type Predicate } from "../../../synth/filter/compile.js";
import { FilterError } from "../../../synth/filter/filter-error.js";
import { ItraceError } from "../../base/errors.js";
import { EventEncoder } from "../../ftrace/event-encoder.js";
import { registerEvents } from "../../ftrace/register-events.js";
import { TracingData } from "../../ftrace/tracing-data.js";
import { deriveAttr, type EventAttr, EventType } from "../../perf-data/attr.js";
import { Feature } from "../../perf-data/features.js";
import { TimeOrigin } from "../../perf-data/time-origin.js";
import type { TraceSetup } from "../../scan/trace-setup.js";
import type { Job } from "../job.js";
import type { RowFollower } from "../row-follower.js";
import { withSynthesizedEvents } from "../synthesized-attrs.js";
import type { CurrentCall } from "./current-call.js";
import { TracepointEmitter } from "./emitter.js";
import { COMMON_FIELDS, type EventKind, kindOf, nameOf } from "./kinds.js";
import type { EventRequest } from "./requests.js";

/**
 * The job with one more event for each request, in their order, and with their formats in its tracing data. Events of a
 * user's own are no plain data, so they come as a follower for the calling thread.
 */
export function withEvents(job: Job, requests: readonly EventRequest[]): { job: Job; follower?: RowFollower } {
  const { scan, output } = job;
  const kinds = kindsOf(requests);
  for (const [index, { filter }] of requests.entries()) matcherOf(kinds[index], filter);
  const trace = followableTrace(job);
  const recorded = scan.features.get(Feature.TracingData);
  const definitions = kinds.map(({ definition }) => definition);
  const { tracingData, encoders } = registerEvents(definitions, recorded && new TracingData(recorded));
  const events = [...job.events];
  for (const [index, kind] of kinds.entries()) {
    events.push(tracepointAttr({ ...job, events }, trace, nameOf(kind), encoders[index].id));
  }
  const extended: Job = {
    ...job,
    events,
    scan: { ...scan, features: new Map(scan.features).set(Feature.TracingData, tracingData) },
    output: output.format === "text" ? { ...output, text: { ...output.text, tracingData } } : output,
  };
  const plain = requests.flatMap(({ event, filter }) => (typeof event === "string" ? { event, filter } : []));
  if (plain.length < requests.length) return { job: extended, follower: emitterOf(extended, requests) };
  return { job: { ...extended, madeEvents: plain } };
}

/** The requests are those of the job's last events. */
export function emitterOf({ events, scan, options }: Job, requests: readonly EventRequest[]): RowFollower {
  const kinds = kindsOf(requests);
  const first = events.length - requests.length;
  const tracepoints = [...new Set(kinds)].map((kind) => ({
    kind,
    encoder: new EventEncoder(kind.definition, Number(events[first + kinds.indexOf(kind)].config)),
    filters: requests.flatMap(({ filter }, index) =>
      kinds[index] === kind ? { event: first + index, matches: matcherOf(kind, filter) } : [],
    ),
  }));
  const origin = new TimeOrigin(scan.originSeconds).nanoseconds;
  return new TracepointEmitter(tracepoints, { origin, interleaves: options.branches });
}

/** Requests for the same event share one kind. */
function kindsOf(requests: readonly EventRequest[]): EventKind[] {
  const byEvent = new Map(requests.map(({ event }) => [event, kindOf(event)]));
  const names = Array.from(byEvent.values(), nameOf);
  const clash = names.find((name, index) => names.indexOf(name) < index);
  if (clash) throw new ItraceError("USAGE", `two different events are named ${clash}`);
  return requests.flatMap(({ event }) => byEvent.get(event) ?? []);
}

function matcherOf(kind: EventKind, filter: string | undefined): Predicate<CurrentCall> {
  if (filter === undefined) return () => true;
  try {
    return compileFilter(filter, [...kind.fields, ...COMMON_FIELDS]);
  } catch (error) {
    if (!(error instanceof FilterError)) throw error;
    throw new ItraceError("USAGE", `${nameOf(kind)}: ${error.message}`, { cause: error });
  }
}

function followableTrace({ scan: { trace }, decoding, options }: Job): TraceSetup {
  if (!trace) throw new ItraceError("UNSUPPORTED", "trace events are made from Intel PT, and this recording has none");
  const refuse = (reason: string): ItraceError => new ItraceError("USAGE", `cannot make trace events: ${reason}`);
  if (decoding === "none") throw refuse("they come from the trace, which is to be left undecoded");
  if (options.quick > 0) throw refuse("they need every call, which --itrace=q and a trace without TNT packets skip");
  return trace;
}

/** Its samples are laid out like those of a ptwrite, which have a raw payload too. Nothing marks it as synthesized. */
function tracepointAttr({ events, options, decoding }: Job, trace: TraceSetup, name: string, id: number): EventAttr {
  const withoutStacks = { ...options, callchainDepth: 0, lastBranchDepth: 0 };
  const model = withSynthesizedEvents(events, ["ptwrite"], trace, withoutStacks, decoding === "timeless").events[
    events.length
  ];
  return deriveAttr(model, { name, ids: model.ids, type: EventType.Tracepoint, config: BigInt(id), config2: 0n });
}
