// The kernel's function tracers as an input for the views: saved text, or a live trace.

import { functionTestOf } from "../../synth/filter/function-names.js";
import { throwIfAborted } from "../base/abort.js";
import { ItraceError } from "../base/errors.js";
import type { CommandExit } from "../ftrace/live/command.js";
import type { LiveOptions } from "../ftrace/live/configure.js";
import { LiveTrace } from "../ftrace/live/live-trace.js";
import { KernelCalls, type KernelSelection } from "../ftrace/text/kernel-calls.js";
import { unpacked } from "../ftrace/text/packed-text.js";
import { TextFile } from "../ftrace/text/text-file.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import { ALL_TIME, type MomentRange, parseTimeRanges } from "../scan/time-ranges.js";
import type { Call } from "../views/calls/call.js";
import type { CallBatch } from "../views/calls/call-batches.js";
import { checkArguments } from "./arguments.js";
import { type CallOptions, readCallBatches, readCalls } from "./calls.js";
import type { RunOptions } from "./options.js";
import type { SummarizedCalls, Summary } from "./summary.js";

/** Calls from the kernel's function_graph or function tracer. The text names threads, so `pids` select those. */
export interface KernelTrace {
  /** In the order in which they end. */
  calls(options?: CallOptions): AsyncGenerator<Call, Summary>;
  /** The same as `calls`, in columns. */
  callBatches(options?: CallOptions): AsyncGenerator<CallBatch, Summary>;
  /** @internal The calls, as the views read them. */
  callSource(options?: RunOptions): SummarizedCalls;
}

export interface SavedKernelTrace extends KernelTrace {
  close(): void;
  [Symbol.dispose](): void;
}

export interface LiveKernelTrace extends KernelTrace {
  /** Once it has been read: how the command ended, if it did. */
  readonly commandExit: CommandExit | undefined;
  /** Once it has been read: the signal that ended it, if one did. */
  readonly interruptedBy: NodeJS.Signals | undefined;
}

export type FunctionFilters = Pick<LiveOptions, "functions" | "excludedFunctions">;

/** Opens saved text, plain or compressed, from a path or a stream of bytes. A stream or a FIFO can be read only once. */
export function openKernelTrace(
  input: string | AsyncIterable<Uint8Array>,
  filters: FunctionFilters = {},
): SavedKernelTrace {
  checkArguments({ options: filters });
  const text = typeof input === "string" ? new TextFile(input) : input;
  if (!text?.[Symbol.asyncIterator]) throw new ItraceError("USAGE", "bad input: expected a path or a stream of bytes");
  const file = text instanceof TextFile ? text : undefined;
  const close = (): void => file?.close();
  return { ...kernelTraceOf(textIn(text), filters, file ? [file.fd] : []), close, [Symbol.dispose]: close };
}

function textIn(input: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  return { [Symbol.asyncIterator]: () => unpacked(input) };
}

/** Traces the running kernel, from when a view starts to read. It can be read only once. */
export function traceKernel(options: LiveOptions): LiveKernelTrace {
  checkArguments({ options: options ?? null });
  const live = new LiveTrace(options);
  return {
    ...kernelTraceOf(live, {}, []),
    get commandExit() {
      return live.commandExit;
    },
    get interruptedBy() {
      return live.interruptedBy;
    },
  };
}

/** A pattern of the kernel's filters, without the module that it may name. */
export function withoutModule(pattern: string): string {
  return pattern.replace(/:mod:.*/, "") || "*";
}

function kernelTraceOf(chunks: AsyncIterable<Uint8Array>, filters: FunctionFilters, inputs: number[]): KernelTrace {
  const callSource = (options: RunOptions = {}) =>
    new KernelCalls(untilAborted(chunks, options.signal), selectionOf(filters, options), inputs);
  return {
    callSource,
    calls: (options = {}) => readCalls(callSource, options, () => options.signal),
    callBatches: (options = {}) => readCallBatches(callSource, options),
  };
}

async function* untilAborted(chunks: AsyncIterable<Uint8Array>, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    throwIfAborted(signal);
    yield chunk;
  }
}

function selectionOf(filters: FunctionFilters, { time, cpus, pids, tids, shard }: RunOptions): KernelSelection {
  if (shard) throw new ItraceError("USAGE", "--shard is for recordings, not for the text of a kernel tracer");
  const [wanted, unwanted] = [filters.functions, filters.excludedFunctions].map((patterns = []) =>
    patterns.map((pattern) => functionTestOf([withoutModule(pattern)])),
  );
  const threads = pids && tids ? tids.filter((tid) => pids.includes(tid)) : (pids ?? tids);
  return {
    hasFunction: (name) =>
      (wanted.length === 0 || wanted.some((test) => test({ name }))) && !unwanted.some((test) => test({ name })),
    cpus: cpus && new Set(cpus),
    tids: threads && new Set(threads),
    ...(time === undefined ? ALL_TIME : rangeOf(time)),
  };
}

function rangeOf(time: string): MomentRange {
  const ranges = time.includes("%") ? [] : parseTimeRanges(time, new TimeOrigin(0), ALL_TIME);
  if (ranges.length === 1) return ranges[0];
  throw new ItraceError("USAGE", `bad --time '${time}': the text of a kernel tracer takes one START,END in seconds`);
}
