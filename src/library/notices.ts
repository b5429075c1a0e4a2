import { AuxtraceType } from "../perf-data/auxtrace.js";
import type { Survey } from "../session/survey.js";
import { isSynthesized } from "../session/synthesized-attrs.js";

const OTHER_TRACES = new Map<number, string>([
  [AuxtraceType.IntelPt, "Intel PT whose description is incomplete"],
  [AuxtraceType.IntelBts, "Intel BTS"],
  [AuxtraceType.CoreSight, "Arm CoreSight"],
  [AuxtraceType.ArmSpe, "Arm SPE"],
]);

/** What a user should know about a recording's contents, one sentence each. */
export function noticesOf({ trace, auxtraceType, attrs, queues, file }: Survey): string[] {
  if (trace) return queues.length > 0 ? [] : [`${file.name} was recorded with Intel PT, but holds no trace`];
  if (attrs.some(isSynthesized)) return [];
  const other = auxtraceType === undefined ? undefined : (OTHER_TRACES.get(auxtraceType) ?? `type ${auxtraceType}`);
  const skipped = other ? ` (its trace is ${other}, which is not decoded)` : "";
  return [`${file.name} has no Intel PT trace${skipped}; only its ordinary samples are read`];
}
