// Apart from the views, so that the command line can list these without loading them.

export const PROFILE_ORDERS = ["total", "self", "untraced", "calls", "mean", "p50", "p99", "max", "name"] as const;
export type ProfileOrder = (typeof PROFILE_ORDERS)[number];

export const EXPORT_FORMATS = ["perfetto", "folded", "svg", "pprof", "parquet"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** `time` is traced time. `untraced` is the rest, such as the time off the processor. */
export const WEIGHTS = ["time", "instructions", "untraced", "calls"] as const;
export type Weight = (typeof WEIGHTS)[number];
