import type { RawTraceOptions } from "../raw/options.js";
import type { EventRequest } from "../session/call-tracepoints/requests.js";
import type { TraceEvent } from "./events.js";

/** A path, the bytes themselves, or a stream of them. */
export type RecordingInput = string | Uint8Array | AsyncIterable<Uint8Array>;

/** How to read a recording, and where its binaries are. */
export interface OpenOptions {
  /** A folder that stands for the root of the recorded machine. */
  readonly symfs?: string;
  /** A build-id cache to search before `SYMFS/.debug` and `~/.debug`. */
  readonly buildIdDir?: string;
  /** The contents of binaries, by their recorded paths. They are used in place of any file. */
  readonly binaries?: Readonly<Record<string, Uint8Array>>;
  /** Whether C++ and Rust names are demangled. True by default. */
  readonly demangle?: boolean;
  /** A copy of the recorded machine's `/proc/kallsyms`. A `kcore` beside it supplies the kernel's code. */
  readonly kallsyms?: string;
  /** The recorded kernel as an ELF file. */
  readonly vmlinux?: string;
  /** The processor whose errata apply, in place of the recorded one: `"GenuineIntel,6,94,3"`, or `"none"`. */
  readonly cpuid?: string;
  /** Takes the input for bare Intel PT packets from another recorder, and says what ran. */
  readonly raw?: RawTraceOptions;
  readonly signal?: AbortSignal;
}

export interface Progress {
  /** Of the input that this run has to get through. */
  readonly doneBytes: number;
  readonly totalBytes: number;
}

/** What part of a recording to read, and how. */
export interface RunOptions {
  /** perf's `--time`: `"START,END"` in seconds, or percentages such as `"10%/2"` and `"0%-10%"`. */
  readonly time?: string;
  readonly cpus?: readonly number[];
  readonly pids?: readonly number[];
  readonly tids?: readonly number[];
  /** Does only part `index`, from 1, of `count`. */
  readonly shard?: { readonly index: number; readonly count: number };
  /** The most threads that decode at once. By default, the available cores. The output does not depend on it. */
  readonly jobs?: number;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
  /** @internal Cuts the work this finely, and uses workers however little there is. */
  readonly windowBytes?: number;
}

export interface SampleOptions extends RunOptions {
  /**
   * What to synthesize, in the syntax of perf's `--itrace`. The default is `"cre"`, or nothing if there are `events`.
   * False leaves the trace alone.
   */
  readonly itrace?: string | false;
  /** @internal See `ItraceOptions.marksBounds`. */
  readonly marksBounds?: boolean;
  /** Trace events to make from the calls. Each gets an id of its own, and they rise in this order. */
  readonly events?: readonly EventRequest[];
  /** Whether returns are samples of their own event, `return`. By default they are if `itrace` has `r`. */
  readonly returnEvent?: boolean;
  /** Keeps only the samples whose `ip` is in one of these functions. */
  readonly symbols?: readonly string[];
  /** Keeps only the samples whose `ip` is in one of these files, given by path or just by name. */
  readonly dsos?: readonly string[];
  /** Keeps only the samples of threads with one of these names. */
  readonly comms?: readonly string[];
}

export interface Subscriber extends EventRequest {
  /** If it returns a promise, the run waits for it. */
  onEvent(event: TraceEvent): unknown;
}

export type SubscribeOptions = Omit<SampleOptions, "itrace" | "returnEvent" | "events">;

export interface InjectOptions extends SampleOptions {
  /** Leaves out the samples that were recorded, and the records of context switches. */
  readonly strip?: boolean;
}

export interface PrintOptions extends SampleOptions {
  /** One or more values of `perf script -F`, such as `"tid,ip,sym"` or `"+flags"`. */
  readonly fields?: string | readonly string[];
  /** Prints times to the nanosecond. */
  readonly nanoseconds?: boolean;
  readonly hideCallchains?: boolean;
  /** The most frames to print of a call chain. */
  readonly maxStack?: number;
  /** Prints each time as its distance from the first line, or from the previous one. */
  readonly timeSince?: "first" | "previous";
  /** The other records to print among the samples. */
  readonly show?: readonly ("mmap" | "task" | "switch")[];
  /** Pads or cuts file names to one width, as `perf script --call-trace` does. */
  readonly alignFiles?: boolean;
  /** Shows inlined functions as frames of call chains and, in JSON, of every sample. */
  readonly inline?: boolean;
  /** Prints the whole path of a source file, not just its name. */
  readonly fullSourcePath?: boolean;
  /** Prints JSON Lines. */
  readonly json?: boolean;
}
