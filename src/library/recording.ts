import { throwIfAborted } from "../base/abort.js";
import { ItraceError } from "../base/errors.js";
import { type Destination, type Sink, withSink } from "../base/files/destination.js";
import type { Input } from "../base/files/inputs.js";
import type { SharedFile } from "../base/files/shared-file.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import { binaryPathsOf } from "../machine/inputs.js";
import type { Machine } from "../machine/machine.js";
import { type OpenMachine, openMachine } from "../machine/open-machine.js";
import { symbolNotices } from "../machine/symbol-notices.js";
import type { OutputSpec } from "../output/formats.js";
import { writeContainer } from "../output/perf-data/container.js";
import { type Reducer, specOf } from "../output/reducer.js";
import { withKernelCopy } from "../perf-data/kernel-copy.js";
import type { PerfData } from "../perf-data/open.js";
import type { Scan } from "../scan/scan.js";
import { withEvents } from "../session/call-tracepoints/with-events.js";
import type { Job, Window } from "../session/job.js";
import type { RowFollower } from "../session/row-follower.js";
import { type Diagnostics, execute, type WindowChunk } from "../session/run.js";
import type { Call } from "../views/call.js";
import type { CallBatch } from "../views/call-batches.js";
import { checkArguments } from "./arguments.js";
import { BatchReader } from "./batch-reader.js";
import { type CallOptions, readCallBatches, readCalls } from "./calls.js";
import type { EventBatch, TraceEvent } from "./events.js";
import { jobOf, type WindowChoice, windowsOf, workerCountOf } from "./jobs.js";
import { noticesOf } from "./notices.js";
import type {
  InjectOptions,
  PrintOptions,
  RunOptions,
  SampleOptions,
  SubscribeOptions,
  Subscriber,
} from "./options.js";
import { RecordedCalls } from "./recorded-calls.js";
import { type SummarizedCalls, type Summary, summarize } from "./summary.js";
import { textOptionsOf } from "./text-options.js";

/** An open perf.data. Each method is a run of its own, and several may be under way at once. */
export interface Recording {
  /** Whether it holds Intel PT. If not, the methods give just the samples that were recorded. */
  readonly hasTrace: boolean;
  /** Where the file is cut short or corrupt. The rest of it is still read. */
  readonly damage: readonly { readonly offset: number; readonly message: string }[];
  /** What it holds or lacks that a user may not expect, one sentence each. */
  readonly notices: readonly string[];

  /** The samples and trace errors, in time order. */
  events(options?: SampleOptions): AsyncGenerator<TraceEvent, Summary>;
  /** The same as `events`, in columns, and many times as fast. */
  batches(options?: SampleOptions): AsyncGenerator<EventBatch, Summary>;
  /** Decodes once, and hands each subscriber the trace events that it asks for, in time order. */
  subscribe(subscribers: readonly Subscriber[], options?: SubscribeOptions): Promise<Summary>;
  /** Every call, in the order in which they end. */
  calls(options?: CallOptions): AsyncGenerator<Call, Summary>;
  /** The same as `calls`, in columns, and about twice as fast. */
  callBatches(options?: CallOptions): AsyncGenerator<CallBatch, Summary>;
  /** @internal The call events from which calls and views are made. */
  callSource(options?: RunOptions): SummarizedCalls;
  /** @internal Runs a reducer over the samples that the options ask for, and gives its output in order. */
  reduce<Settings, Part>(
    reducer: Reducer<Settings, Part>,
    settings: Settings,
    options?: SampleOptions,
    choose?: WindowChoice,
  ): AsyncGenerator<Reduced<Part>, Summary>;
  /** @internal */
  readonly scan: Scan;
  /** @internal The traced machine, for look-ups in the calling thread. */
  machine(): Machine;
  /** @internal Writes a file that may replace none of the run's inputs. */
  writeTo<T>(destination: Destination, options: RunOptions, produce: (sink: Sink) => Promise<T>): Promise<T>;
  /** @internal Shows a follower all branches and call events, in this thread. */
  follow(follower: RowFollower, options: RunOptions): Promise<Summary>;
  /** Writes the text of `perf script`. */
  print(destination: Destination, options?: PrintOptions): Promise<Summary>;
  /** Writes a perf.data with samples in place of the trace: a file for a path, else perf's pipe format. */
  inject(destination: Destination, options?: InjectOptions): Promise<Summary>;
  /** Releases the file. Runs that are under way fail with the code `CLOSED`. */
  close(): Promise<void>;
  /** The same as `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** @internal Some of what a reducer gave for a window. The bytes are valid until more is asked for. */
export interface Reduced<Part> {
  readonly window: Window;
  readonly bytes: Uint8Array;
  /** Sent after the bytes. */
  readonly parts: readonly Part[];
}

/** A job, and a live object that follows its rows, which keeps it in this thread. */
interface Task {
  readonly job: Job;
  readonly follower?: RowFollower;
  readonly choose?: WindowChoice;
}

type OpenData = Pick<PerfData, "inputFd" | "close">;

export class OpenRecording implements Recording {
  readonly hasTrace: boolean;
  readonly damage: Recording["damage"];
  readonly notices: readonly string[];
  readonly #data: OpenData;
  readonly #scan: Scan;
  readonly #images: ImageStoreOptions;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal | undefined;
  #lookups: OpenMachine | undefined;

  constructor(data: OpenData, scan: Scan, images: ImageStoreOptions, signal: AbortSignal | undefined) {
    this.hasTrace = scan.trace !== undefined;
    this.damage = scan.damage;
    this.notices = noticesOf(scan, images);
    this.#data = data;
    this.#scan = scan;
    this.#images = images;
    this.#signal = signal;
  }

  async *events(options: SampleOptions = {}): AsyncGenerator<TraceEvent, Summary> {
    checkArguments({ options });
    const batches = this.batches(options);
    const signal = this.#signalFor(options);
    try {
      for (let step = await batches.next(); ; step = await batches.next()) {
        if (step.done) return step.value;
        for (let row = 0; row < step.value.length; row++) {
          throwIfAborted(signal);
          yield step.value.at(row);
        }
      }
    } finally {
      await batches.return(summarize(noDiagnostics()));
    }
  }

  async *batches(options: SampleOptions = {}): AsyncGenerator<EventBatch, Summary> {
    const task = this.#taskOf(options, { format: "columns" });
    const reader = this.#readerOf(task);
    const diagnostics = noDiagnostics();
    for await (const chunk of this.#run(task, options, diagnostics)) yield* reader.batchesOf(chunk);
    return this.#summaryOf(task, diagnostics);
  }

  async subscribe(given: readonly Subscriber[], options: SubscribeOptions = {}): Promise<Summary> {
    checkArguments({ subscribers: given, options });
    // A subscriber may change the list while it is served.
    const subscribers = [...given];
    if (subscribers.length === 0) return summarize(noDiagnostics());
    const signal = this.#signalFor(options);
    const task = this.#taskOf({ ...options, itrace: "", events: subscribers }, { format: "columns" });
    const reader = this.#readerOf(task);
    const first = task.job.events.length - subscribers.length;
    const diagnostics = noDiagnostics();
    for await (const chunk of this.#run(task, options, diagnostics)) {
      for (const batch of reader.batchesOf(chunk)) {
        for (let row = 0; row < batch.length; row++) {
          throwIfAborted(signal);
          const reply = subscribers[batch.event[row] - first]?.onEvent(batch.at(row));
          if (reply instanceof Promise) await reply;
        }
      }
    }
    return this.#summaryOf(task, diagnostics);
  }

  calls(options: CallOptions = {}): AsyncGenerator<Call, Summary> {
    return readCalls(
      (given) => this.callSource(given),
      options,
      () => this.#signalFor(options),
    );
  }

  callBatches(options: CallOptions = {}): AsyncGenerator<CallBatch, Summary> {
    return readCallBatches((given) => this.callSource(given), options);
  }

  callSource(options: RunOptions = {}): SummarizedCalls {
    const taskFor = (output: OutputSpec): Task => this.#taskOf({ ...options, itrace: "e", events: undefined }, output);
    const { job } = taskFor({ format: "call-events" });
    const run = (output: OutputSpec) => this.#summarizedRun(taskFor(output), options);
    return new RecordedCalls(job, this.#inputs, run, () => this.machine().files.all);
  }

  /** @internal */
  async *reduce<Settings, Part>(
    reducer: Reducer<Settings, Part>,
    settings: Settings,
    options: SampleOptions = {},
    choose?: WindowChoice,
  ): AsyncGenerator<Reduced<Part>, Summary> {
    const task = { ...this.#taskOf(options, specOf(reducer, settings)), choose };
    const diagnostics = noDiagnostics();
    for await (const { window, bytes, notes } of this.#run(task, options, diagnostics)) {
      yield { window, bytes, parts: notes as readonly Part[] };
    }
    return this.#summaryOf(task, diagnostics);
  }

  /** @internal */
  get scan(): Scan {
    return this.#scan;
  }

  /** @internal */
  follow(follower: RowFollower, options: RunOptions): Promise<Summary> {
    const { job } = this.#taskOf({ ...options, itrace: "b", events: undefined }, { format: "call-events" });
    return this.#pump({ job, follower }, options, () => undefined, undefined);
  }

  /** @internal */
  machine(): Machine {
    throwIfAborted(this.#closing.signal);
    this.#lookups ??= openMachine(this.#scan, this.#images);
    return this.#lookups.machine;
  }

  /** @internal */
  writeTo<T>(destination: Destination, options: RunOptions, produce: (sink: Sink) => Promise<T>): Promise<T> {
    return this.#withSink(destination, options, undefined, produce);
  }

  async print(destination: Destination, options: PrintOptions = {}): Promise<Summary> {
    checkArguments({ destination, options });
    const task = this.#taskOf(options, { format: "text", text: textOptionsOf(options) });
    return this.writeTo(destination, options, (sink) => this.#pump(task, options, sink.write, sink.file));
  }

  async inject(destination: Destination, options: InjectOptions = {}): Promise<Summary> {
    const task = this.#taskOf(options, { format: "perf-data" });
    const features = withKernelCopy(task.job.scan.features, this.#images.directory);
    // A recording shows all that its programs did, so only its owner may read it, as with perf.
    return this.#withSink(destination, options, 0o600, (sink) =>
      writeContainer(sink, task.job.events, features, (write) => this.#pump(task, options, write, sink.file)),
    );
  }

  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    this.#closing.abort(new ItraceError("CLOSED", "the recording is closed"));
    this.#lookups?.close();
    this.#data.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #taskOf(options: SampleOptions, output: OutputSpec): Task {
    checkArguments({ options });
    throwIfAborted(this.#signalFor(options));
    const job = jobOf(this.#scan, this.#images, options, output);
    return options.events?.length ? withEvents(job, options.events) : { job };
  }

  #readerOf({ job }: Task): BatchReader {
    return new BatchReader(job.events, () => this.machine(), job.scan.features);
  }

  #run(
    { job, follower, choose }: Task,
    options: RunOptions,
    diagnostics: Diagnostics,
    file?: SharedFile,
  ): AsyncGenerator<WindowChunk> {
    const windows = windowsOf(job, options, choose);
    const workerCount = workerCountOf(job, windows, options);
    return execute({
      job,
      windows,
      follower,
      workerCount: follower ? 0 : workerCount,
      file,
      diagnostics,
      signal: this.#signalFor(options),
      onProgress: options.onProgress,
    });
  }

  async *#summarizedRun(task: Task, options: RunOptions): AsyncGenerator<WindowChunk, Summary> {
    const diagnostics = noDiagnostics();
    yield* this.#run(task, options, diagnostics);
    return this.#summaryOf(task, diagnostics);
  }

  async #pump(task: Task, options: RunOptions, write: Sink["write"], file: SharedFile | undefined): Promise<Summary> {
    const diagnostics = noDiagnostics();
    for await (const chunk of this.#run(task, options, diagnostics, file)) await write(chunk.bytes);
    return this.#summaryOf(task, diagnostics);
  }

  #summaryOf({ job: { selection } }: Task, diagnostics: Diagnostics): Summary {
    const notices = selection.symbols ? symbolNotices(selection.symbols, this.machine().files) : [];
    return summarize(diagnostics, this.#scan, notices);
  }

  #withSink<T>(
    destination: Destination,
    options: RunOptions,
    mode: number | undefined,
    produce: (sink: Sink) => Promise<T>,
  ): Promise<T> {
    checkArguments({ destination, options });
    const signal = this.#signalFor(options);
    return withSink(destination, { inputs: this.#inputs, mode, signal }, async (sink) => {
      const result = await produce(sink);
      throwIfAborted(signal);
      return result;
    });
  }

  get #inputs(): Input[] {
    return [this.#data.inputFd, () => binaryPathsOf(this.#scan, this.#images)];
  }

  #signalFor({ signal }: RunOptions): AbortSignal {
    return AbortSignal.any([this.#closing.signal, this.#signal, signal].filter((other) => other !== undefined));
  }
}

function noDiagnostics(): Diagnostics {
  return { errorCounts: new Map(), problems: new Map(), metGuest: false };
}
