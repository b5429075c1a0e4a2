import { throwIfAborted } from "../base/abort.js";
import type { Destination, Sink } from "../base/files/destination.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import type { Machine } from "../machine/machine.js";
import { writeContainer } from "../output/perf-data/container.js";
import { type Reducer, specOf } from "../output/reducer.js";
import { withKernelCopy } from "../perf-data/kernel-copy.js";
import type { PerfData } from "../perf-data/open.js";
import type { Scan } from "../scan/scan.js";
import type { Window } from "../session/job.js";
import type { RowFollower } from "../session/row-follower.js";
import type { Call } from "../views/calls/call.js";
import type { CallBatch } from "../views/calls/call-batches.js";
import { checkArguments } from "./arguments.js";
import { BatchReader } from "./batch-reader.js";
import { type CallOptions, readCallBatches, readCalls } from "./calls.js";
import type { EventBatch, TraceEvent } from "./events.js";
import type { WindowChoice } from "./jobs.js";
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
import { Runs, type Task } from "./runs.js";
import type { SummarizedCalls, Summary } from "./summary.js";
import { emptySummary } from "./summary.js";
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
  /** @internal The calls, as the views read them. */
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

type OpenData = Pick<PerfData, "inputFd" | "close">;

export class OpenRecording implements Recording {
  readonly hasTrace: boolean;
  readonly damage: Recording["damage"];
  readonly notices: readonly string[];
  readonly #data: OpenData;
  readonly #scan: Scan;
  readonly #images: ImageStoreOptions;
  readonly #runs: Runs;

  constructor(data: OpenData, scan: Scan, images: ImageStoreOptions, signal: AbortSignal | undefined) {
    this.hasTrace = scan.trace !== undefined;
    this.damage = scan.damage;
    this.notices = noticesOf(scan, images);
    this.#data = data;
    this.#scan = scan;
    this.#images = images;
    this.#runs = new Runs(data.inputFd, scan, images, signal);
  }

  async *events(options: SampleOptions = {}): AsyncGenerator<TraceEvent, Summary> {
    checkArguments({ options });
    const batches = this.batches(options);
    const signal = this.#runs.signalFor(options);
    try {
      for (let step = await batches.next(); ; step = await batches.next()) {
        if (step.done) return step.value;
        for (let row = 0; row < step.value.length; row++) {
          throwIfAborted(signal);
          yield step.value.at(row);
        }
      }
    } finally {
      await batches.return(emptySummary());
    }
  }

  async *batches(options: SampleOptions = {}): AsyncGenerator<EventBatch, Summary> {
    const task = this.#runs.taskOf(options, { format: "columns" });
    const reader = this.#readerOf(task);
    const run = this.#runs.start(task);
    for await (const chunk of run.chunks) yield* reader.batchesOf(chunk);
    return run.summary();
  }

  async subscribe(given: readonly Subscriber[], options: SubscribeOptions = {}): Promise<Summary> {
    checkArguments({ subscribers: given, options });
    // A subscriber may change the list while it is served.
    const subscribers = [...given];
    if (subscribers.length === 0) return emptySummary();
    const signal = this.#runs.signalFor(options);
    const task = this.#runs.taskOf({ ...options, itrace: "", events: subscribers }, { format: "columns" });
    const reader = this.#readerOf(task);
    const first = task.job.events.length - subscribers.length;
    const run = this.#runs.start(task);
    for await (const chunk of run.chunks) {
      for (const batch of reader.batchesOf(chunk)) {
        for (let row = 0; row < batch.length; row++) {
          throwIfAborted(signal);
          const reply = subscribers[batch.event[row] - first]?.onEvent(batch.at(row));
          if (reply instanceof Promise) await reply;
        }
      }
    }
    return run.summary();
  }

  calls(options: CallOptions = {}): AsyncGenerator<Call, Summary> {
    return readCalls(
      (given) => this.callSource(given),
      options,
      () => this.#runs.signalFor(options),
    );
  }

  callBatches(options: CallOptions = {}): AsyncGenerator<CallBatch, Summary> {
    return readCallBatches((given) => this.callSource(given), options);
  }

  callSource(options: RunOptions = {}): SummarizedCalls {
    throwIfAborted(this.#runs.signalFor(options));
    return new RecordedCalls(this.#scan, this.#runs, options);
  }

  /** @internal */
  async *reduce<Settings, Part>(
    reducer: Reducer<Settings, Part>,
    settings: Settings,
    options: SampleOptions = {},
    choose?: WindowChoice,
  ): AsyncGenerator<Reduced<Part>, Summary> {
    const task = { ...this.#runs.taskOf(options, specOf(reducer, settings)), choose };
    const run = this.#runs.start(task);
    for await (const { window, bytes, notes } of run.chunks) {
      yield { window, bytes, parts: notes as readonly Part[] };
    }
    return run.summary();
  }

  /** @internal */
  get scan(): Scan {
    return this.#scan;
  }

  /** @internal */
  follow(follower: RowFollower, options: RunOptions): Promise<Summary> {
    const task = this.#runs.taskOf({ ...options, itrace: "b", events: undefined }, { format: "followed" });
    return this.#runs.pump({ ...task, follower }, () => undefined);
  }

  /** @internal */
  machine(): Machine {
    return this.#runs.machine();
  }

  /** @internal */
  writeTo<T>(destination: Destination, options: RunOptions, produce: (sink: Sink) => Promise<T>): Promise<T> {
    return this.#runs.withSink(destination, options, undefined, produce);
  }

  async print(destination: Destination, options: PrintOptions = {}): Promise<Summary> {
    checkArguments({ destination, options });
    const task = this.#runs.taskOf(options, { format: "text", text: textOptionsOf(options) });
    return this.writeTo(destination, options, (sink) => this.#runs.pump(task, sink.write, sink.file));
  }

  async inject(destination: Destination, options: InjectOptions = {}): Promise<Summary> {
    const task = this.#runs.taskOf(options, { format: "perf-data" });
    const features = withKernelCopy(task.job.scan.features, this.#images.directory);
    // A recording shows all that its programs did, so only its owner may read it, as with perf.
    return this.#runs.withSink(destination, options, 0o600, (sink) =>
      writeContainer(sink, task.job.events, features, (write) => this.#runs.pump(task, write, sink.file)),
    );
  }

  async close(): Promise<void> {
    if (this.#runs.isClosed) return;
    this.#runs.close();
    this.#data.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #readerOf({ job }: Task): BatchReader {
    return new BatchReader(job.events, () => this.machine(), job.scan.features);
  }
}
