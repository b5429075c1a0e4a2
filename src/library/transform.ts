import { PassThrough, Transform, type TransformCallback, Writable } from "node:stream";
import { openRecording } from "./open.js";
import type { InjectOptions, OpenOptions, PrintOptions } from "./options.js";
import type { Recording } from "./recording.js";
import type { Summary } from "./summary.js";

/** A stage of a pipeline that takes a perf.data. It gives nothing until its input has ended. */
export interface RecordingTransform extends Transform {
  /** Present once the output is complete. */
  readonly summary: Summary | undefined;
  /** Where the input was cut short or corrupt. The rest of it is still read. */
  readonly damage: Recording["damage"];
}

type Action = (recording: Recording, output: Writable) => Promise<Summary>;

/** Gives a pipe-mode perf.data with samples in place of the trace, as `perf inject` does. */
export function injectTransform(options: OpenOptions & InjectOptions = {}): RecordingTransform {
  return new Stage(options, (recording, output) => recording.inject(output, options));
}

/** Gives the text of `perf script`. */
export function printTransform(options: OpenOptions & PrintOptions = {}): RecordingTransform {
  return new Stage(options, (recording, output) => recording.print(output, options));
}

class Stage extends Transform implements RecordingTransform {
  summary: Summary | undefined;
  damage: Recording["damage"] = [];
  readonly #input = new PassThrough();
  readonly #stop = new AbortController();
  readonly #done: Promise<void>;
  /** Lets the run go on, which waits while the reader is behind. */
  #resume: (() => void) | undefined;

  constructor(options: OpenOptions, action: Action) {
    super({ signal: options.signal });
    this.#done = this.#run(options, action).catch((error) => {
      this.destroy(error);
    });
  }

  override _transform(chunk: Uint8Array, _encoding: string, callback: TransformCallback): void {
    // A failure of the input is the run's to report, which knows the cause.
    this.#input.write(chunk, (error) => error || callback());
  }

  override _flush(callback: TransformCallback): void {
    this.#input.end();
    void this.#done.then(() => callback());
  }

  override _read(size: number): void {
    this.#release();
    super._read(size);
  }

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    this.#stop.abort();
    this.#input.destroy();
    callback(error);
  }

  async #run(options: OpenOptions, action: Action): Promise<void> {
    const recording = await openRecording(this.#input, { ...options, signal: this.#stop.signal });
    const write = (chunk: Uint8Array, _encoding: string, resume: () => void): void => {
      this.#resume = resume;
      if (this.push(chunk)) this.#release();
    };
    try {
      this.damage = recording.damage;
      this.summary = await action(recording, new Writable({ write }));
    } finally {
      await recording.close();
    }
  }

  #release(): void {
    const resume = this.#resume;
    this.#resume = undefined;
    resume?.();
  }
}
