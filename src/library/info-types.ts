/** What a recording holds. It is plain JSON: times are seconds, as text, since a number cannot hold every nanosecond. */
export interface RecordingInfo {
  readonly file: string;
  readonly host: string | null;
  readonly kernel: string | null;
  readonly cpuid: string | null;
  readonly command: readonly string[] | null;
  readonly events: readonly string[];
  /** Of the first and the last record. */
  readonly time: { readonly start: string; readonly end: string } | null;
  /** Null without Intel PT. */
  readonly trace: TraceInfo | null;
  readonly threads: readonly { readonly pid: number; readonly tid: number; readonly name: string }[];
  readonly binaries: readonly BinaryInfo[];
  readonly notices: readonly string[];
  readonly damage: readonly { readonly offset: number; readonly message: string }[];
}

export interface TraceInfo {
  readonly mode: "full" | "snapshot" | "aux-sample";
  readonly scope: "per-cpu" | "per-thread";
  readonly levels: readonly ("user" | "kernel")[];
  readonly hasBranches: boolean;
  readonly returnCompression: boolean;
  /** The address filter. */
  readonly filter: string | null;
  /** Null for a trace that is decoded without times. */
  readonly clock: {
    readonly tscHz: number;
    /** Null without MTC packets. */
    readonly mtcPeriod: number | null;
    readonly isCycleAccurate: boolean;
  } | null;
  readonly queues: readonly QueueInfo[];
}

export interface QueueInfo {
  /** -1 for a queue that follows a thread. */
  readonly cpu: number;
  /** -1 for a queue that takes whatever runs. */
  readonly tid: number;
  readonly bytes: number;
  /** How often trace is missing between two parts of it. */
  readonly gaps: number;
}

export interface BinaryInfo {
  readonly path: string;
  readonly buildId: string | null;
  /** "no-code" is for a part of the kernel that has names alone, and "cut" for a jitdump that is damaged. */
  readonly status: "found" | "missing" | "mismatch" | "unreadable" | "no-code" | "cut" | "mangled";
  readonly foundAt: string | null;
  /** What is wrong, and how to supply the file. */
  readonly message: string | null;
}
