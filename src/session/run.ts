import { abortError, throwIfAborted } from "../base/abort.js";
import type { SharedFile } from "../base/files/shared-file.js";
import type { ImageProblem } from "../machine/images/problem.js";
import { type Chunk, ChunkWriter } from "../output/chunk-writer.js";
import { LocalChunks } from "../output/local-chunks.js";
import type { Job, Window, WindowReport } from "./job.js";
import type { RowFollower } from "./row-follower.js";
import { batchSizesFor } from "./window/context.js";
import { WindowRunner } from "./window/runner.js";
import { WorkerPool } from "./workers/pool.js";

/** What went wrong in a run that finished. */
export interface Diagnostics {
  readonly errorCounts: Map<number, number>;
  readonly problems: Map<string, ImageProblem>;
  metGuest: boolean;
}

export interface Execution {
  readonly job: Job;
  readonly windows: readonly Window[];
  /** It is no plain data, so it needs `workerCount` to be 0. */
  readonly follower: RowFollower | undefined;
  /** 0 runs the job in this thread. */
  readonly workerCount: number;
  /** Where the chunks go, if workers may append them there themselves. Those are not yielded. */
  readonly file: SharedFile | undefined;
  /** Filled in as the windows are done. */
  readonly diagnostics: Diagnostics;
  readonly signal: AbortSignal;
  readonly onProgress: ((progress: { doneBytes: number; totalBytes: number }) => void) | undefined;
}

export interface WindowChunk extends Chunk {
  readonly window: Window;
}

interface WindowSource {
  read(window: number): AsyncGenerator<Chunk, WindowReport>;
  fail(error: unknown): void;
  close(): Promise<void>;
}

/** Seconds for which work may keep the event loop, and with it signals and timers, waiting. */
const MAX_BUSY_SECONDS = 0.05;
/**
 * Within one thread a chunk is handed over early, so that the same few pages serve and stay in the processor's cache.
 */
const ENOUGH_BYTES = 64 * 1024;

/** Yields a job's output in order. Each chunk is valid until the next is asked for. */
export async function* execute({
  job,
  windows,
  follower,
  workerCount,
  file,
  diagnostics,
  signal,
  onProgress,
}: Execution): AsyncGenerator<WindowChunk> {
  throwIfAborted(signal);
  const source: WindowSource =
    workerCount > 0 ? new WorkerPool(job, windows, workerCount, file) : new OwnThread(job, windows, follower);
  // Closing here too stops the workers of an iterator that nobody will resume.
  const abort = (): void => {
    source.fail(abortError(signal));
    source.close().catch(() => undefined);
  };
  signal.addEventListener("abort", abort);
  const totalBytes = windows.reduce((sum, window) => sum + window.bytes, 0);
  let doneBytes = 0;
  try {
    for (const [index, window] of windows.entries()) {
      throwIfAborted(signal);
      const chunks = source.read(index);
      let step = await chunks.next();
      for (; !step.done; step = await chunks.next()) yield { ...step.value, window };
      addReport(diagnostics, step.value);
      doneBytes += window.bytes;
      onProgress?.({ doneBytes, totalBytes });
    }
  } finally {
    signal.removeEventListener("abort", abort);
    await source.close();
  }
}

function addReport(diagnostics: Diagnostics, report: WindowReport): void {
  const { errorCounts, problems } = diagnostics;
  diagnostics.metGuest ||= report.metGuest;
  for (const [code, count] of report.errorCounts) errorCounts.set(code, (errorCounts.get(code) ?? 0) + count);
  for (const problem of report.problems) problems.set(`${problem.kind}:${problem.path}:${problem.buildId}`, problem);
}

class OwnThread implements WindowSource {
  private readonly chunks = new LocalChunks();
  private readonly out = new ChunkWriter(this.chunks);
  private runner: WindowRunner | undefined;
  private failure: unknown;
  private yieldAt = process.uptime() + MAX_BUSY_SECONDS;

  constructor(
    private readonly job: Job,
    private readonly windows: readonly Window[],
    private readonly follower: RowFollower | undefined,
  ) {}

  async *read(window: number): AsyncGenerator<Chunk, WindowReport> {
    this.runner ??= await WindowRunner.open(this.job, this.out, batchSizesFor(this.job), this.follower);
    if (this.failure) throw this.failure;
    const steps = this.runner.run(this.windows[window]);
    for (;;) {
      const step = steps.next();
      if (this.out.at >= ENOUGH_BYTES) this.out.flush();
      yield* this.chunks.drain();
      if (process.uptime() > this.yieldAt) {
        await new Promise(setImmediate);
        this.yieldAt = process.uptime() + MAX_BUSY_SECONDS;
      }
      if (this.failure) throw this.failure;
      if (step.done) return step.value;
    }
  }

  fail(error: unknown): void {
    this.failure ??= error;
  }

  async close(): Promise<void> {
    this.runner?.close();
  }
}
