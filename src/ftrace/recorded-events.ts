// The tracepoints of a recording.

import { unlessDamaged } from "../base/errors.js";
import { type EventAttr, EventType } from "../perf-data/attr.js";
import { defaultEventName } from "../perf-data/event-name.js";
import { Feature, type Features } from "../perf-data/features.js";
import { type TraceEventType, TracingData } from "./tracing-data.js";

/** Names the tracepoints that the recording's header does not. */
export function nameTracepoints(attrs: readonly EventAttr[], features: Features): void {
  traceEventTypesOf(attrs, features.get(Feature.TracingData)).forEach((type, index) => {
    if (type && attrs[index].name === defaultEventName(attrs[index])) attrs[index].name = type.name;
  });
}

/** For each event, its format if it is a tracepoint whose format is there and is sound. */
export function traceEventTypesOf(
  events: readonly EventAttr[],
  tracingData: Uint8Array | undefined,
): (TraceEventType | undefined)[] {
  if (!tracingData || !events.some(isTracepoint)) return events.map(() => undefined);
  // A damaged format costs the fields of its own event, and not the rest of the recording.
  const formats = unlessDamaged(() => new TracingData(tracingData));
  return events.map((attr) =>
    isTracepoint(attr) ? unlessDamaged(() => formats?.eventType(Number(attr.config))) : undefined,
  );
}

export function isTracepoint(attr: EventAttr): boolean {
  return attr.type === EventType.Tracepoint;
}
