export { ItraceError, type ItraceErrorCode } from "./errors.js";
export { BranchFlags, type EventBatch, type Location, type TraceEvent } from "./library/events.js";
export { type OpenOptions, openRecording } from "./library/open.js";
export type { PrintOptions, Progress, RunOptions, SampleOptions } from "./library/options.js";
export type { Recording } from "./library/recording.js";
export type { Summary } from "./library/summary.js";
export type { Destination } from "./output/destination.js";
