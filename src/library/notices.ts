import { AuxtraceType } from "../perf-data/auxtrace.js";
import { buildIdsOf } from "../perf-data/features.js";
import { CpuMode } from "../perf-data/record.js";
import type { Survey } from "../session/survey.js";
import { isSynthesized } from "../session/synthesized-attrs.js";

const OTHER_TRACES = new Map<number, string>([
  [AuxtraceType.IntelPt, "Intel PT whose description is incomplete"],
  [AuxtraceType.IntelBts, "Intel BTS"],
  [AuxtraceType.CoreSight, "Arm CoreSight"],
  [AuxtraceType.ArmSpe, "Arm SPE"],
]);

/** What a user should know about a recording's contents, one sentence each. */
export function noticesOf(survey: Survey): string[] {
  const { trace, attrs, sideband, features, file } = survey;
  const notices = noticesOfTrace(survey);
  if (!trace) return notices;
  if (sideband.hasGuests || buildIdsOf(features).some(({ cpuMode }) => cpuMode >= CpuMode.GuestKernel))
    notices.push(`${file.name} covers a virtual machine, whose code is not decoded; the host's is`);
  if (attrs.some((attr) => attr.auxOutput))
    notices.push(`${file.name} has PEBS samples inside its trace (aux-output), which are skipped`);
  if (!trace.hasBranches) notices.push(`${file.name} was recorded with branch=0, so it has no branches or calls`);
  else if (!trace.hasTnt) notices.push(`${file.name} was recorded with notnt, so its control flow cannot be followed`);
  return notices;
}

function noticesOfTrace({ trace, auxtraceType, attrs, queues, file }: Survey): string[] {
  if (trace) return queues.length > 0 ? [] : [`${file.name} was recorded with Intel PT, but holds no trace`];
  if (attrs.some(isSynthesized)) return [];
  const other = auxtraceType === undefined ? undefined : (OTHER_TRACES.get(auxtraceType) ?? `type ${auxtraceType}`);
  const skipped = other ? ` (its trace is ${other}, which is not decoded)` : "";
  return [`${file.name} has no Intel PT trace${skipped}; only its ordinary samples are read`];
}
