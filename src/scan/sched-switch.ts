import { traceEventTypesOf } from "../ftrace/recorded-events.js";
import { type EventAttr, EventType } from "../perf-data/attr.js";
import type { EventTable } from "../perf-data/event-table.js";
import { Feature, type Features } from "../perf-data/features.js";
import type { RecordView } from "../perf-data/record.js";

/** Before Linux 4.3 there are no switch records, and perf records this tracepoint in their place. */
export interface SchedSwitch {
  /** The index of its event. */
  readonly attr: number;
  nextTid(record: RecordView): number | undefined;
}

export function findSchedSwitch(events: EventTable, features: Features): SchedSwitch | undefined {
  const attr = events.attrs.findLastIndex(isSchedSwitch);
  const formats = features.get(Feature.TracingData);
  if (attr < 0 || !formats) return undefined;
  const [type] = traceEventTypesOf([events.attrs[attr]], formats);
  const nextTid = (record: RecordView): number | undefined => {
    const raw = events.parseSample(record)?.raw;
    const value = raw && type?.decode(raw).next_pid;
    return typeof value === "number" || typeof value === "bigint" ? Number(value) : undefined;
  };
  return { attr, nextTid };
}

function isSchedSwitch({ type, name }: EventAttr): boolean {
  return type === EventType.Tracepoint && name.startsWith("sched:sched_switch");
}
