import { SyncPointFinder } from "../../decoder/packets/psb.js";
import { FileSource } from "../base/byte-source.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import { jitNoticesOf } from "../machine/jit-loads.js";
import { AuxtraceType } from "../perf-data/auxtrace.js";
import { isSynthesized } from "../perf-data/event-kinds.js";
import { buildIdsOf } from "../perf-data/features.js";
import { whyKernelCopyIsDenied } from "../perf-data/kernel-copy.js";
import { ownershipAdvice } from "../perf-data/open.js";
import { CpuMode } from "../perf-data/record.js";
import { QueueSource } from "../scan/queues/queue.js";
import type { Scan } from "../scan/scan.js";
import type { Diagnostics } from "../session/run.js";

const OTHER_TRACES = new Map<number, string>([
  [AuxtraceType.IntelPt, "Intel PT whose description is incomplete"],
  [AuxtraceType.IntelBts, "Intel BTS"],
  [AuxtraceType.CoreSight, "Arm CoreSight"],
  [AuxtraceType.ArmSpe, "Arm SPE"],
]);

/** What a user should know about a recording's contents, one sentence each. */
export function noticesOf(scan: Scan, { directory }: ImageStoreOptions = {}): string[] {
  const { trace, attrs, file } = scan;
  const notices = noticesOfTrace(scan);
  if (directory !== undefined) notices.push(...noticesOfDirectory(directory));
  if (!trace) return notices;
  if (recordsGuests(scan)) notices.push(guestNotice(scan));
  notices.push(...jitNoticesOf(scan));
  if (attrs.some((attr) => attr.auxOutput))
    notices.push(`${file.name} has PEBS samples inside its trace (aux-output), which are skipped`);
  if (!trace.hasBranches) notices.push(`${file.name} was recorded with branch=0, so it has no branches or calls`);
  else if (!trace.hasTnt) notices.push(`${file.name} was recorded with notnt, so its control flow cannot be followed`);
  return notices;
}

/** The same for what shows only in decoding. */
export function noticesOfRun(scan: Scan, { metGuest }: Diagnostics): string[] {
  return metGuest && !recordsGuests(scan) ? [guestNotice(scan)] : [];
}

function recordsGuests({ sideband, features }: Scan): boolean {
  return sideband.hasGuests || buildIdsOf(features).some(({ cpuMode }) => cpuMode >= CpuMode.GuestKernel);
}

function guestNotice({ file }: Scan): string {
  return `${file.name} covers a virtual machine, whose code is not decoded; the host's is`;
}

export function whyNoTrace({ auxtraceType, file }: Scan): string {
  const other = auxtraceType === undefined ? undefined : (OTHER_TRACES.get(auxtraceType) ?? `type ${auxtraceType}`);
  return `${file.name} has no Intel PT trace${other ? ` (its trace is ${other}, which is not decoded)` : ""}`;
}

function noticesOfDirectory(directory: string): string[] {
  const denial = whyKernelCopyIsDenied(directory);
  return denial ? [`cannot read the copy of the kernel, ${denial}; ${ownershipAdvice(directory)}`] : [];
}

function noticesOfTrace(scan: Scan): string[] {
  const { trace, attrs, queues, file } = scan;
  if (!trace) return attrs.some(isSynthesized) ? [] : [`${whyNoTrace(scan)}; only its ordinary samples are read`];
  if (queues.length === 0) return [`${file.name} was recorded with Intel PT, but holds no trace`];
  const source = FileSource.of(file);
  const finder = new SyncPointFinder();
  if (queues.some((queue) => finder.next(new QueueSource(source, queue), 0, queue.size))) return [];
  return [`the trace in ${file.name} has no PSB packet, so there is nowhere to start decoding`];
}
