// The public surface. A type is named here if a caller writes one or a function returns one; the types inside those
// are reached through them, as in `Call["function"]`.

export { ItraceError, type ItraceErrorCode } from "./base/errors.js";
export type { Destination } from "./base/files/destination.js";
export type { LiveOptions } from "./ftrace/live/configure.js";
export type { CallOptions } from "./library/calls.js";
export { type DumpOptions, dumpPackets } from "./library/dump.js";
export { BranchFlags, type EventBatch, type LocateOptions, type TraceEvent } from "./library/events.js";
export type { RecordingInfo } from "./library/info.js";
export { describeRecording } from "./library/info.js";
export { type LiveKernelTrace, openKernelTrace, type SavedKernelTrace, traceKernel } from "./library/kernel-trace.js";
export type { Loss } from "./library/losses.js";
export { openRecording } from "./library/open.js";
export type {
  InjectOptions,
  OpenOptions,
  PrintOptions,
  Progress,
  RunOptions,
  SampleOptions,
  SubscribeOptions,
  Subscriber,
} from "./library/options.js";
export type { Recording } from "./library/recording.js";
export type { Summary } from "./library/summary.js";
export { injectTransform, printTransform, type RecordingTransform } from "./library/transform.js";
export {
  type AnnotateOptions,
  type Annotation,
  annotationOf,
  type CountExportOptions,
  exportCounts,
  type LineProfile,
  type LineProfileOptions,
  lineProfileOf,
  printAnnotation,
  printLineProfile,
} from "./library/views/counts.js";
export { type Diff, type DiffOptions, diffOf, printDiff } from "./library/views/diff.js";
export {
  type Explanation,
  explainLatency,
  type PrintExplanationOptions,
  printExplanation,
} from "./library/views/explain.js";
export { type ExportOptions, exportCalls } from "./library/views/export.js";
export { type GraphOptions, printGraph } from "./library/views/graph.js";
export type { ExplainOptions } from "./library/views/inquiry.js";
export { type Latency, type LatencyOptions, latencyOf, printLatency } from "./library/views/latency.js";
export type { CallInput, ViewOptions, ViewSummary } from "./library/views/open-view.js";
export { type Profile, type ProfileOptions, printProfile, profileOf } from "./library/views/profile.js";
export { printTail, tailOf } from "./library/views/tail.js";
export type { Tail, TailOptions } from "./library/views/tail-runs.js";
export type { InlinedFrame } from "./machine/dwarf/srclines.js";
export type { EventRequest, SyntheticEvent } from "./session/call-tracepoints/requests.js";
export type { Call } from "./views/calls/call.js";
export type { CallBatch } from "./views/calls/call-batches.js";
