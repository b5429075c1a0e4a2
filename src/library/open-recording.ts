import { throwIfAborted } from "../abort.js";
import { ItraceError } from "../errors.js";
import type { ImageStoreOptions } from "../machine/images/image-store.js";
import { binaryPathsOf } from "../machine/inputs.js";
import type { Machine } from "../machine/machine.js";
import { type OpenMachine, openMachine } from "../machine/open-machine.js";
import type { Chunk } from "../output/chunk-writer.js";
import { type Destination, type Sink, withSink } from "../output/destination.js";
import type { OutputSpec } from "../output/formats.js";
import type { Input } from "../output/inputs.js";
import { writeContainer } from "../output/perf-data/container.js";
import { StepReader } from "../output/steps/step-reader.js";
import type { PerfData } from "../perf-data/open.js";
import { TimeOrigin } from "../perf-data/time-origin.js";
import { execute, type Findings } from "../session/execution.js";
import type { Job } from "../session/job.js";
import type { EventMaker } from "../session/made-events/event-maker.js";
import { withEvents } from "../session/made-events/with-events.js";
import type { Survey } from "../session/survey.js";
import { type Call, callsOf } from "../views/calls.js";
import { BatchReader } from "./batch-reader.js";
import type { EventBatch, TraceEvent } from "./events.js";
import { jobOf, windowsOf, workerCountOf } from "./jobs.js";
import { noticesOf } from "./notices.js";
import type {
  InjectOptions,
  PrintOptions,
  RunOptions,
  SampleOptions,
  SubscribeOptions,
  Subscriber,
} from "./options.js";
import type { Recording } from "./recording.js";
import type { SummarizedCalls } from "./summary.js";
import { type Summary, summarize } from "./summary.js";
import { textOptionsOf } from "./text-options.js";

/** A job, and the live object that makes its trace events if it has any. */
interface Task {
  readonly job: Job;
  readonly eventMaker?: EventMaker;
}

type OpenData = Pick<PerfData, "inputFd" | "close">;

export class OpenRecording implements Recording {
  readonly hasTrace: boolean;
  readonly damage: Recording["damage"];
  readonly notices: readonly string[];
  readonly #data: OpenData;
  readonly #survey: Survey;
  readonly #images: ImageStoreOptions;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal | undefined;
  #lookups: OpenMachine | undefined;

  constructor(data: OpenData, survey: Survey, images: ImageStoreOptions, signal: AbortSignal | undefined) {
    this.hasTrace = survey.trace !== undefined;
    this.damage = survey.damage;
    this.notices = noticesOf(survey);
    this.#data = data;
    this.#survey = survey;
    this.#images = images;
    this.#signal = signal;
  }

  async *events(options: SampleOptions = {}): AsyncGenerator<TraceEvent, Summary> {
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
      await batches.return(summarize(noFindings()));
    }
  }

  async *batches(options: SampleOptions = {}): AsyncGenerator<EventBatch, Summary> {
    const task = this.#taskOf(options, { format: "columns" });
    const reader = this.#readerOf(task);
    const findings = noFindings();
    for await (const chunk of this.#run(task, options, findings)) yield* reader.batchesOf(chunk);
    return summarize(findings);
  }

  async subscribe(given: readonly Subscriber[], options: SubscribeOptions = {}): Promise<Summary> {
    // A subscriber may change the list while it is served.
    const subscribers = [...given];
    if (subscribers.length === 0) return summarize(noFindings());
    const signal = this.#signalFor(options);
    const task = this.#taskOf({ ...options, itrace: "", events: subscribers }, { format: "columns" });
    const reader = this.#readerOf(task);
    const first = task.job.events.length - subscribers.length;
    const findings = noFindings();
    for await (const chunk of this.#run(task, options, findings)) {
      for (const batch of reader.batchesOf(chunk)) {
        for (let row = 0; row < batch.length; row++) {
          throwIfAborted(signal);
          const reply = subscribers[batch.event[row] - first]?.onEvent(batch.at(row));
          if (reply instanceof Promise) await reply;
        }
      }
    }
    return summarize(findings);
  }

  async *calls(options: RunOptions = {}): AsyncGenerator<Call, Summary> {
    const source = this.callSource(options);
    const signal = this.#signalFor(options);
    for await (const call of callsOf(source)) {
      throwIfAborted(signal);
      yield call;
    }
    return source.summary ?? summarize(noFindings());
  }

  callSource(options: RunOptions = {}): SummarizedCalls {
    const { hasTrace } = this;
    const { job } = this.#taskOf({ ...options, itrace: "e", events: undefined }, { format: "steps" });
    const reader = new StepReader();
    const findings = noFindings();
    const chunks = this.#run({ job }, options, findings);
    const hasTime = job.decoding !== "timeless";
    let summary: Summary | undefined;
    return {
      hasTime,
      hasInstructions: true,
      origin: hasTime ? new TimeOrigin(job.survey.originSeconds).nanoseconds : 0n,
      functions: reader.functions,
      threads: reader.threads,
      inputs: this.#inputs,
      get summary() {
        return summary;
      },
      async *[Symbol.asyncIterator]() {
        if (!hasTrace)
          throw new ItraceError("UNSUPPORTED", "calls are drawn from Intel PT, and this recording has none");
        for await (const chunk of chunks) yield* reader.stepsOf(chunk);
        summary = summarize(findings);
      },
    };
  }

  async print(destination: Destination, options: PrintOptions = {}): Promise<Summary> {
    const task = this.#taskOf(options, { format: "text", text: textOptionsOf(options) });
    return this.#withSink(destination, options, undefined, (sink) => this.#pump(task, options, sink.write));
  }

  async inject(destination: Destination, options: InjectOptions = {}): Promise<Summary> {
    const task = this.#taskOf(options, { format: "perf-data" });
    // A recording shows all that its programs did, so only its owner may read it, as with perf.
    return this.#withSink(destination, options, 0o600, (sink) =>
      writeContainer(sink, task.job.events, task.job.survey.features, (write) => this.#pump(task, options, write)),
    );
  }

  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    this.#closing.abort(new ItraceError("CLOSED", "the recording is closed"));
    this.#lookups?.close();
    this.#data.close();
  }

  #taskOf(options: SampleOptions, output: OutputSpec): Task {
    throwIfAborted(this.#signalFor(options));
    const job = jobOf(this.#survey, this.#images, options, output);
    return options.events?.length ? withEvents(job, options.events) : { job };
  }

  #readerOf({ job }: Task): BatchReader {
    return new BatchReader(job.events, () => this.#machine(), job.survey.features);
  }

  #run({ job, eventMaker }: Task, options: RunOptions, findings: Findings): AsyncGenerator<Chunk> {
    const windows = windowsOf(job, options);
    const workerCount = workerCountOf(job, windows, options);
    return execute({
      job,
      windows,
      eventMaker,
      workerCount: eventMaker ? 0 : workerCount,
      findings,
      signal: this.#signalFor(options),
      onProgress: options.onProgress,
    });
  }

  async #pump(task: Task, options: RunOptions, write: Sink["write"]): Promise<Summary> {
    const findings = noFindings();
    for await (const chunk of this.#run(task, options, findings)) await write(chunk.bytes);
    return summarize(findings);
  }

  #withSink<T>(
    destination: Destination,
    options: RunOptions,
    mode: number | undefined,
    produce: (sink: Sink) => Promise<T>,
  ): Promise<T> {
    const signal = this.#signalFor(options);
    return withSink(destination, { inputs: this.#inputs, mode, signal }, async (sink) => {
      const result = await produce(sink);
      throwIfAborted(signal);
      return result;
    });
  }

  get #inputs(): Input[] {
    return [this.#data.inputFd, () => binaryPathsOf(this.#survey, this.#images)];
  }

  #signalFor({ signal }: RunOptions): AbortSignal {
    return AbortSignal.any([this.#closing.signal, this.#signal, signal].filter((other) => other !== undefined));
  }

  #machine(): Machine {
    throwIfAborted(this.#closing.signal);
    this.#lookups ??= openMachine(this.#survey, this.#images);
    return this.#lookups.machine;
  }
}

function noFindings(): Findings {
  return { errorCounts: new Map(), problems: new Map() };
}
