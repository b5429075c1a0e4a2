// The tracepoints of a recording. Most recordings have none, so the parser of their formats is loaded on demand.

import { ItraceError } from "../errors.js";
import { type EventAttr, EventType } from "../perf-data/attr.js";
import { defaultEventName } from "../perf-data/event-name.js";
import { Feature, type Features } from "../perf-data/features.js";
import type { TraceEventType, TracingData } from "./tracing-data.js";

let Parser: typeof TracingData | undefined;

/** Each thread awaits this once before it asks for `traceEventTypesOf` these events. */
export async function loadTraceEvents(events: readonly EventAttr[]): Promise<void> {
  if (events.some(isTracepoint)) Parser ??= (await import("./tracing-data.js")).TracingData;
}

/** Loads the parser if it is needed, and names the tracepoints that the recording's header does not. */
export async function prepareTraceEvents(attrs: readonly EventAttr[], features: Features): Promise<void> {
  await loadTraceEvents(attrs);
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
  const formats = unlessDamaged(() => {
    if (!Parser) throw new Error("the parser of trace events is not loaded");
    return new Parser(tracingData);
  });
  return events.map((attr) =>
    isTracepoint(attr) ? unlessDamaged(() => formats?.eventType(Number(attr.config))) : undefined,
  );
}

export function isTracepoint(attr: EventAttr): boolean {
  return attr.type === EventType.Tracepoint;
}

/** A damaged format costs the fields of its own event, and not the rest of the recording. */
function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ItraceError) return undefined;
    throw error;
  }
}
