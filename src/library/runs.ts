// The runs of one open recording: what each needs to start, and what is said of it when it is over.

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
import type { Scan } from "../scan/scan.js";
import { withEvents } from "../session/call-tracepoints/with-events.js";
import type { Job } from "../session/job.js";
import type { RowFollower } from "../session/row-follower.js";
import { type Diagnostics, execute, type WindowChunk } from "../session/run.js";
import { checkArguments } from "./arguments.js";
import { jobOf, type WindowChoice, windowsOf, workerCountOf } from "./jobs.js";
import type { RunOptions, SampleOptions } from "./options.js";
import { type Summary, summarize } from "./summary.js";

/** A job, and what of a run is no plain data. */
export interface Task {
  readonly job: Job;
  readonly options: RunOptions;
  /** It keeps the job in this thread. */
  readonly follower?: RowFollower;
  readonly choose?: WindowChoice;
}

export interface Run {
  readonly chunks: AsyncGenerator<WindowChunk>;
  /** Once the chunks have been read. */
  summary(): Summary;
}

export class Runs {
  private readonly closing = new AbortController();
  private lookups: OpenMachine | undefined;

  /** `signal` stops them all. */
  constructor(
    private readonly inputFd: Input,
    private readonly scan: Scan,
    private readonly images: ImageStoreOptions,
    private readonly signal: AbortSignal | undefined,
  ) {}

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** The files that no output may replace. */
  get inputs(): Input[] {
    return [this.inputFd, () => binaryPathsOf(this.scan, this.images)];
  }

  taskOf(options: SampleOptions, output: OutputSpec): Task {
    checkArguments({ options });
    throwIfAborted(this.signalFor(options));
    const job = jobOf(this.scan, this.images, options, output);
    return { job, options, ...(options.events?.length ? withEvents(job, options.events) : {}) };
  }

  /** Workers may append their chunks to `file` themselves. */
  start({ job, options, follower, choose }: Task, file?: SharedFile): Run {
    const windows = windowsOf(job, options, choose);
    const workerCount = workerCountOf(job, windows, options);
    const diagnostics: Diagnostics = { errorCounts: new Map(), problems: new Map(), metGuest: false };
    const { symbols } = job.selection;
    return {
      chunks: execute({
        job,
        windows,
        follower,
        workerCount: follower ? 0 : workerCount,
        file,
        diagnostics,
        signal: this.signalFor(options),
        onProgress: options.onProgress,
      }),
      summary: () => summarize(diagnostics, this.scan, symbols ? symbolNotices(symbols, this.machine().files) : []),
    };
  }

  async pump(task: Task, write: Sink["write"], file?: SharedFile): Promise<Summary> {
    const run = this.start(task, file);
    for await (const chunk of run.chunks) await write(chunk.bytes);
    return run.summary();
  }

  withSink<T>(
    destination: Destination,
    options: RunOptions,
    mode: number | undefined,
    produce: (sink: Sink) => Promise<T>,
  ): Promise<T> {
    checkArguments({ destination, options });
    const signal = this.signalFor(options);
    return withSink(destination, { inputs: this.inputs, mode, signal }, async (sink) => {
      const result = await produce(sink);
      throwIfAborted(signal);
      return result;
    });
  }

  signalFor({ signal }: RunOptions): AbortSignal {
    return AbortSignal.any([this.closing.signal, this.signal, signal].filter((other) => other !== undefined));
  }

  /** For look-ups in the calling thread. */
  machine(): Machine {
    throwIfAborted(this.closing.signal);
    this.lookups ??= openMachine(this.scan, this.images);
    return this.lookups.machine;
  }

  /** Those that are under way fail. */
  close(): void {
    this.closing.abort(new ItraceError("CLOSED", "the recording is closed"));
    this.lookups?.close();
  }
}
