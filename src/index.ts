// The public surface. A type is named here if a caller writes one or a function returns one; the types inside those
// are reached through them, as in `Call["function"]`.

export { ItraceError, type ItraceErrorCode } from "./base/errors.js";
export type { Destination } from "./base/files/destination.js";
export type { LiveOptions } from "./ftrace/live/configure.js";
export { type DumpOptions, dumpPackets } from "./library/dump.js";
export { BranchFlags, type EventBatch, type TraceEvent } from "./library/events.js";
export type { RecordingInfo } from "./library/info.js";
export { describeRecording } from "./library/info.js";
export { type LiveKernelTrace, openKernelTrace, type SavedKernelTrace, traceKernel } from "./library/kernel-trace.js";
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
  type CallInput,
  type ExportOptions,
  exportCalls,
  type GraphOptions,
  type Latency,
  type LatencyOptions,
  latencyOf,
  type Profile,
  type ProfileOptions,
  printGraph,
  printLatency,
  printProfile,
  profileOf,
  type ViewOptions,
  type ViewSummary,
} from "./library/views.js";
export type { EventRequest, SyntheticEvent } from "./session/call-tracepoints/requests.js";
export type { Call } from "./views/call.js";
