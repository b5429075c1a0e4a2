export type { CalledFunction, CallingThread } from "../synth/calls/call-steps.js";
export type { PacketPayload } from "../synth/packet-payloads.js";
export { ItraceError, type ItraceErrorCode } from "./errors.js";
export type { LiveOptions } from "./ftrace/live/configure.js";
export type { FieldValue } from "./ftrace/payload.js";
export type { EventRequest, Subscriber, SyntheticEvent } from "./library/event-requests.js";
export { BranchFlags, type EventBatch, type Location, type TraceEvent } from "./library/events.js";
export {
  type KernelTrace,
  type LiveKernelTrace,
  openKernelTrace,
  type SavedKernelTrace,
  traceKernel,
} from "./library/kernel-trace.js";
export {
  type BinaryInfo,
  type DumpOptions,
  describeRecording,
  dumpPackets,
  type OpenOptions,
  openRecording,
  type QueueInfo,
  type RawImage,
  type RawTraceOptions,
  type RecordingInfo,
  type RecordingInput,
  type TraceInfo,
} from "./library/open.js";
export type {
  InjectOptions,
  PrintOptions,
  Progress,
  RunOptions,
  SampleOptions,
  SubscribeOptions,
} from "./library/options.js";
export type { Recording } from "./library/recording.js";
export type { Summary } from "./library/summary.js";
export { injectTransform, printTransform, type RecordingTransform } from "./library/transform.js";
export type { Destination } from "./output/destination.js";
export type { Duration, Unit } from "./views/amounts.js";
export type { Call, CallEnding } from "./views/calls.js";
export type { ExportFormat, ProfileOrder, Weight } from "./views/choices.js";
export { type ExportOptions, exportCalls } from "./views/export.js";
export { type GraphOptions, printGraph } from "./views/graph.js";
export { type Latency, type LatencyOptions, latencyOf, printLatency, type SlowCall } from "./views/latency.js";
export { type FunctionProfile, type Profile, type ProfileOptions, printProfile, profileOf } from "./views/profile.js";
export type { CallInput, ViewOptions, ViewSummary } from "./views/view.js";
